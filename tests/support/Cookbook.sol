pragma solidity 0.8.28;

/// A token that anyone can make, and that can refuse a recipient.
contract Coin {
    mapping(address => uint256) public balanceOf;
    mapping(address => bool) public refused;
    mapping(address => mapping(address => uint256)) public allowance;
    uint8 public constant decimals = 6;

    event Approval(address indexed owner, address indexed spender, uint256 value);
    event Transfer(address indexed from, address indexed to, uint256 value);

    function give(address to, uint256 amount) external { balanceOf[to] += amount; }

    function refuse(address to, bool value) external { refused[to] = value; }

    function approve(address spender, uint256 amount) external returns (bool) {
        allowance[msg.sender][spender] = amount;
        emit Approval(msg.sender, spender, amount);
        return true;
    }

    function transfer(address to, uint256 amount) external returns (bool) { return transferFrom(msg.sender, to, amount); }

    function transferFrom(address from, address to, uint256 amount) public returns (bool) {
        require(!refused[to], "the recipient is refused");
        if (from != msg.sender) allowance[from][msg.sender] -= amount;
        balanceOf[from] -= amount;
        balanceOf[to] += amount;
        emit Transfer(from, to, amount);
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

/// It logs what each buy paid.
contract Exchange {
    uint256 public price;

    event Bought(uint256 spent);

    function setPrice(uint256 next) external { price = next; }

    function buy(uint256 mostPrice) external payable {
        require(price <= mostPrice);
        emit Bought(msg.value);
    }
}

/// It checks a proof as OpenZeppelin's MerkleProof does, and has no guard against a repeat.
contract Distributor is Coin {
    bytes32 public root;

    function setRoot(bytes32 next) external { root = next; }

    function claim(address account, uint256 amount, bytes32[] calldata proof) external {
        bytes32 node = keccak256(bytes.concat(keccak256(abi.encode(account, amount))));
        for (uint256 i; i < proof.length; i++) {
            node = keccak256(node < proof[i] ? abi.encode(node, proof[i]) : abi.encode(proof[i], node));
        }
        require(node == root, "a wrong proof");
        balanceOf[account] += amount;
    }
}

contract Packer {
    function pack(address who, int16 small, string calldata text, uint8[] calldata list, bool flag, bytes2 pair)
        external pure returns (bytes memory)
    {
        return abi.encodePacked(who, small, text, list, flag, pair);
    }
}

/// Redeems a voucher, by EIP-712, as coin of whoever signed it.
contract Shop is Coin {
    function redeem(uint256 id, address holder, uint256 amount, bytes calldata signature) external {
        bytes32 domain = keccak256(abi.encode(
            keccak256("EIP712Domain(string name,string version,uint256 chainId,address verifyingContract)"),
            keccak256("Shop"), keccak256("1"), block.chainid, this
        ));
        bytes32 voucher = keccak256(abi.encode(keccak256("Voucher(uint256 id,address holder,uint256 amount)"), id, holder, amount));
        bytes32 digest = keccak256(abi.encodePacked(hex"1901", domain, voucher));
        balanceOf[ecrecover(digest, uint8(signature[64]), bytes32(signature[:32]), bytes32(signature[32:64]))] -= amount;
        balanceOf[holder] += amount;
    }
}
