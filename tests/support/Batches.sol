pragma solidity 0.8.28;

interface Pulled {
    function transferFrom(address from, address to, uint256 amount) external returns (bool);
}

/// Has the interface and the habits of Disperse: it wants a token to return true, and gives a payee 2,300 gas.
contract Spreader {
    function disperseTokenSimple(Pulled token, address[] calldata payees, uint256[] calldata amounts) external {
        for (uint256 place; place < payees.length; place++) {
            if (!token.transferFrom(msg.sender, payees[place], amounts[place])) revert();
        }
    }

    function disperseEther(address payable[] calldata payees, uint256[] calldata amounts) external payable {
        for (uint256 place; place < payees.length; place++) {
            if (!payees[place].send(amounts[place])) revert();
        }
    }
}

/// Has that interface too, and will make any call for anybody.
contract Forwarder is Spreader {
    struct Call { address target; bool allowFailure; bytes data; }

    function aggregate3(Call[] calldata calls) external {
        for (uint256 place; place < calls.length; place++) {
            (bool succeeded,) = calls[place].target.call(calls[place].data);
            require(succeeded || calls[place].allowFailure);
        }
    }
}

/// Takes coin, but needs more than 2,300 gas for it.
contract Till {
    uint256 public taken;

    receive() external payable { taken += msg.value; }
}

/// A token with a list of payees that it refuses, and that asks for no allowance. Storage slot 0 names one more.
contract PickyToken {
    uint256 alsoBarred;
    enum Habit { Reverts, ReturnsFalse, ReturnsNothing }
    Habit public habit;
    mapping(address => bool) public barred;

    event Transfer(address indexed from, address indexed to, uint256 value);

    function set(Habit value, address payee) external { habit = value; barred[payee] = true; }
    function transfer(address to, uint256 amount) external returns (bool) { return transferFrom(msg.sender, to, amount); }

    function transferFrom(address from, address to, uint256 amount) public returns (bool) {
        if (barred[to] || uint160(to) == alsoBarred) {
            require(habit == Habit.ReturnsFalse, "this payee is barred");
            return false;
        }
        emit Transfer(from, to, amount);
        if (habit == Habit.ReturnsNothing) assembly { return(0, 0) }
        return true;
    }
}
