"""Opening and resolving incidents, and the facts that they are judged on."""
