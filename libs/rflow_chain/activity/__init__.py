"""What happens in a block without a log: transactions, and moves of native coin."""
