"""The signers that are recovered together."""

from rflow_project.models.project import Project


def signers_with(project: Project, name: str) -> list[str]:
    """The signer, and all that share a key with it. A pool's payment may have been made by any member."""
    found = {name}
    while (
        more := {
            each
            for other, signer in project.signers.items()
            if signer.keys and found.intersection([other, *signer.keys])
            for each in (other, *signer.keys)
        }
        - found
    ):
        found |= more
    return [each for each in project.signers if each in found]
