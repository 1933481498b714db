pragma solidity 0.8.28;

/// A token that declines without reverting.
contract SoftToken {
    enum Habit { Silent, LogsFailure, LogsFee, AlwaysFalse, NeverLogs, BurnsAndMints }
    Habit public habit;
    bool public shut;
    mapping(address => uint256) public balanceOf;
    FeeLogger immutable fees = new FeeLogger();

    event Transfer(address indexed from, address indexed to, uint256 value);
    event Failure(uint256 code);

    function set(Habit value, address holder, uint256 amount) external { habit = value; balanceOf[holder] = amount; }
    function shutDown(bool value) external { shut = value; }

    function transfer(address to, uint256 amount) external returns (bool) {
        if (habit == Habit.LogsFee) fees.charge();
        if (shut || balanceOf[msg.sender] < amount) {
            if (habit == Habit.LogsFailure) emit Failure(1);
            return false;
        }
        balanceOf[msg.sender] -= amount;
        balanceOf[to] += amount;
        if (habit == Habit.BurnsAndMints) {
            emit Transfer(msg.sender, address(0), amount);
            emit Transfer(address(0), to, amount);
        } else if (habit != Habit.NeverLogs) emit Transfer(msg.sender, to, amount);
        return habit != Habit.AlwaysFalse;
    }
}

/// Adds a log of its own to a receipt, as Polygon does.
contract FeeLogger {
    event LogFeeTransfer(address from);

    function charge() external { emit LogFeeTransfer(tx.origin); }
}

/// Logs what a swap gave, and reports a failed redemption by its result.
contract Market {
    uint256 public rate = 1000;

    event Swapped(uint256 amount);
    event Redeemed(uint256 amount);
    event Failure(uint256 code);

    function setRate(uint256 value) external { rate = value; }
    function swap() external { emit Swapped(rate); }

    function redeem(uint256 amount) external returns (uint256 code) {
        if (amount > rate) {
            emit Failure(9);
            return 9;
        }
        emit Redeemed(amount);
    }
}

/// Calls whose gas an estimate gets wrong.
contract Thirsty {
    mapping(uint256 => uint256) slots;
    uint256 filled;
    uint256 lastBlock;
    uint256[] queue;

    event Done(bool ok);
    event Acted(uint256 id);

    function fill(uint256 count) public { for (uint256 i; i < count; i++) slots[filled + i] = 1; filled += count; }
    function clear(uint256 count) external { for (uint256 i; i < count; i++) delete slots[i]; }
    function attempt(uint256 count) external { try this.fill(count) { emit Done(true); } catch { emit Done(false); } }
    function tidy(uint256 count) external { try this.clear(count) { emit Done(true); } catch { emit Done(false); } }

    function act(uint256 id) external {
        if (lastBlock != block.number) fill(3);
        lastBlock = block.number;
        emit Acted(id);
    }

    function meter() external { emit Acted(gasleft()); }

    function burn(uint256 amount) external {
        for (uint256 start = gasleft(); start - gasleft() < amount;) {}
        emit Acted(amount);
    }

    function enqueue(uint256 id) external {
        for (uint256 i; i < queue.length; i++) require(queue[i] != id);
        queue.push(id);
        emit Acted(id);
    }
}
