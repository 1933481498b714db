pragma solidity 0.8.28;

// The contracts of the model test. None of them dedupes anything.

/// Logs orders and deliveries. What a transaction logs can be changed by another that is mined before it.
contract Desk {
    uint256 constant SILENT = 1000;
    mapping(uint256 => uint256) changed;
    Branch branch;

    event Order(uint256 id, uint256 amount);
    event Delivery(uint256 key, uint256 amount);
    event Opened(address branch);

    function change(uint256 id, uint256 amount) external { changed[id] = amount; }

    function order(uint256 id, uint256 amount) external {
        if (changed[id] != SILENT) emit Order(id, amountOf(id, amount));
    }

    /// The first such order creates the child, so a reorg can move or remove that too.
    function orderAtBranch(uint256 id, uint256 amount) external {
        if (address(branch) == address(0)) {
            branch = new Branch();
            emit Opened(address(branch));
        }
        if (changed[id] != SILENT) branch.order(id, amountOf(id, amount));
    }

    function deliver(uint256 id, uint256 key) external {
        if (changed[id] != SILENT) emit Delivery(key, amountOf(id, id));
    }

    function amountOf(uint256 id, uint256 amount) private view returns (uint256) {
        return changed[id] == 0 ? amount : changed[id];
    }
}

contract Branch {
    event Order(uint256 id, uint256 amount);

    function order(uint256 id, uint256 amount) external { emit Order(id, amount); }
}

/// Says how each call is to fail, and what a payment is quoted. A call is known by the end of its tag.
contract Switchboard {
    enum Fault { None, Reverts, Declines, DeclinesWithLog, DeclinesWithFeeLog, PaysWithOtherLog }

    uint256 era;
    mapping(uint256 => mapping(uint256 => Fault)) faults;
    uint256 public quote = 1;

    event Fee(address from);

    function setFault(uint256 slot, Fault fault) external { faults[era][slot] = fault; }
    function clearFaults() external { era++; }
    function setQuote(uint256 value) external { quote = value; }
    function chargeFee() external { emit Fee(msg.sender); }

    function faultOf(address tag) external view returns (Fault fault) {
        fault = faults[era][uint160(tag) & 0xffff];
        require(fault != Fault.Reverts, "it is switched off");
    }
}

contract Coin {
    Switchboard immutable board;

    event Transfer(address indexed from, address indexed to, uint256 value);
    event Failure(uint256 code);

    constructor(Switchboard value) { board = value; }

    function transfer(address to, uint256 amount) external returns (bool) { return transferFrom(msg.sender, to, amount); }

    function transferFrom(address from, address to, uint256 amount) public returns (bool) {
        Switchboard.Fault fault = board.faultOf(to);
        if (fault == Switchboard.Fault.None) emit Transfer(from, to, amount);
        if (fault == Switchboard.Fault.DeclinesWithLog) emit Failure(1);
        if (fault == Switchboard.Fault.DeclinesWithFeeLog) board.chargeFee();
        return fault == Switchboard.Fault.None;
    }
}

contract Bank {
    Switchboard immutable board;

    event Paid(address tag, uint256 amount, uint256 quote);
    event Moved(address tag, uint256 amount);
    event Declined(address tag);

    constructor(Switchboard value) { board = value; }

    function pay(address tag, uint256 amount) external {
        Switchboard.Fault fault = board.faultOf(tag);
        if (fault == Switchboard.Fault.None) emit Paid(tag, amount, board.quote());
        else if (fault == Switchboard.Fault.PaysWithOtherLog) emit Moved(tag, amount);
        else emit Declined(tag);
    }
}

/// A token with real balances, for deposits. Anyone can deposit any amount.
contract Jar {
    mapping(address => uint256) public balanceOf;

    event Transfer(address indexed from, address indexed to, uint256 value);

    function deposit(uint256 to, uint256 amount) external {
        balanceOf[address(uint160(to))] += amount;
        emit Transfer(msg.sender, address(uint160(to)), amount);
    }

    function transfer(address to, uint256 amount) external returns (bool) {
        balanceOf[msg.sender] -= amount;
        balanceOf[to] += amount;
        emit Transfer(msg.sender, to, amount);
        return true;
    }
}
