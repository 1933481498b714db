pragma solidity 0.8.28;

/// A token that anyone can make, and that can refuse a recipient.
contract Coin {
    mapping(address => uint256) public balanceOf;
    mapping(address => bool) public refused;
    uint8 public constant decimals = 6;

    event Transfer(address indexed from, address indexed to, uint256 value);

    function give(address to, uint256 amount) external { balanceOf[to] += amount; }

    function refuse(address to, bool value) external { refused[to] = value; }

    function transfer(address to, uint256 amount) external returns (bool) {
        require(!refused[to], "the recipient is refused");
        balanceOf[msg.sender] -= amount;
        balanceOf[to] += amount;
        emit Transfer(msg.sender, to, amount);
        return true;
    }
}

/// It has no guard against a repeat, so a second mint or refund would show in the balances.
contract Bridge is Coin {
    function burn(uint256 amount, bytes32) external { balanceOf[msg.sender] -= amount; }

    function mint(bytes32, address to, uint256 amount, bytes calldata attestation) external {
        require(attestation.length > 0);
        balanceOf[to] += amount;
    }

    function refund(bytes32, uint256 amount) external { balanceOf[msg.sender] += amount; }
}

contract Strategy is Coin {
    uint256 public pending;

    function earn(uint256 amount) external { pending = amount; }

    function harvest() external { balanceOf[msg.sender] += pending; }
}

contract Vault is Coin {
    event Withdrawn(address indexed to, uint256 amount);

    function withdraw(address to, uint256 amount) external { emit Withdrawn(to, amount); }
}

contract Protocol is Coin {
    bool public paused;
    Vault[] public vaults;

    event VaultCreated(address vault);

    function create() external { vaults.push(new Vault()); emit VaultCreated(address(vaults[vaults.length - 1])); }

    function pause() external { paused = true; }

    function withdraw(uint256 vault, address to, uint256 amount) external {
        require(!paused, "paused");
        balanceOf[to] += amount;
        vaults[vault].withdraw(to, amount);
    }
}

interface Spendable {
    function transferFrom(address from, address to, uint256 amount) external returns (bool);
}

contract Savings {
    function deposit(Spendable token, uint256 amount) external { token.transferFrom(msg.sender, address(this), amount); }
}
