pragma solidity 0.8.28;

/// Emits whatever a test wants a workflow to hear.
contract Emitter {
    struct Leg { address to; uint256[] amounts; }

    event Order(uint256 indexed id, address to, uint256 amount);
    event Message(uint256 indexed id, uint256 amount);
    event Note(string text);
    event Route(string indexed label, Leg[] legs);

    function order(uint256 id, address to, uint256 amount) external { emit Order(id, to, amount); }
    function orders(uint256 first, uint256 count, address to) external {
        for (uint256 id = first; id < first + count; id++) emit Order(id, to, id);
    }
    uint256 public counter;

    /// Its id, and so its amount, depends on what was mined before it.
    function next(address to) external { counter++; emit Order(counter, to, counter); }

    function message(uint256 id, uint256 amount) external { emit Message(id, amount); }
    function note(bytes calldata text) external { emit Note(string(text)); }
    function route(string calldata label, Leg[] calldata legs) external { emit Route(label, legs); }
    function pair() external pure returns (uint256 low, address owner) { return (7, address(1)); }

    function raw(bytes32[] calldata topics, bytes memory data) external {
        uint256 count = topics.length;
        bytes32[4] memory t;
        for (uint256 i; i < count; i++) t[i] = topics[i];
        assembly {
            let start := add(data, 32)
            let size := mload(data)
            switch count
            case 0 { log0(start, size) }
            case 1 { log1(start, size, mload(t)) }
            case 2 { log2(start, size, mload(t), mload(add(t, 32))) }
            case 3 { log3(start, size, mload(t), mload(add(t, 32)), mload(add(t, 64))) }
            default { log4(start, size, mload(t), mload(add(t, 32)), mload(add(t, 64)), mload(add(t, 96))) }
        }
    }
}

/// Records calls, and can be shut so that they revert.
contract Gate {
    bool public shut;
    mapping(uint256 => bool) public barred;

    event Passed(uint256 indexed id, string note);
    error Barred(uint256 id);

    function bar(uint256 id, bool value) external { barred[id] = value; }
    function pass(uint256 id, string calldata note) external {
        require(!shut, "the gate is shut");
        if (barred[id]) revert Barred(id);
        emit Passed(id, note);
    }
}

/// A token that is not quite ERC-20.
contract OddToken {
    enum Habit { ReturnsNothing, ReturnsFalse }
    Habit public habit;

    event Transfer(address indexed from, address indexed to, uint256 value);

    function setHabit(Habit value) external { habit = value; }
    function transfer(address to, uint256 amount) external returns (bool) {
        if (habit == Habit.ReturnsFalse) return false;
        emit Transfer(msg.sender, to, amount);
        assembly { return(0, 0) }
    }
}
