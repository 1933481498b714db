pragma solidity 0.8.28;

/// A smart wallet, whose payments show only in traces.
contract SmartWallet {
    receive() external payable {}

    function pay(address to, uint256 amount) public payable {
        (bool ok,) = to.call{value: amount}("");
        require(ok);
    }

    function payAndRevert(address to, uint256 amount) external {
        pay(to, amount);
        revert();
    }

    /// Of all these frames, only the amounts 1, 3 and 4 reach `to`.
    function tangle(address to) external payable {
        pay(to, 1);
        try this.payAndRevert(to, 2) {} catch {}
        (bool ok,) = to.delegatecall("");
        require(ok);
        this.pay(to, 3);
        new Leaver{value: 4}(payable(to));
    }
}

contract Leaver {
    constructor(address payable heir) payable { selfdestruct(heir); }
}

/// Logs each move of coin as a token's, as the system contract of a ZK Stack chain does.
contract CoinAsToken {
    event Transfer(address indexed from, address indexed to, uint256 value);

    function transfer(address to) external payable {
        payable(to).transfer(msg.value);
        emit Transfer(address(this), to, msg.value);
    }
}

/// Refuses coin while it is shut.
contract Moody {
    bool public isShut;

    function shut(bool value) external { isShut = value; }
    receive() external payable { require(!isShut); }
}
