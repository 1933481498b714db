from rflow_sdk import Functions

functions = Functions()


@functions.step(pure=True)
def net(amount: int) -> int:
    """What is paid out, after a fee of 1%."""
    return amount * 99 // 100
