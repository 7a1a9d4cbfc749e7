"""Access lists, which stand in for the modes of private files."""

import os
import re
import sys
from contextlib import suppress
from functools import cache
from stat import S_IMODE, S_IROTH
from typing import TYPE_CHECKING, Any

assert sys.platform == "win32"  # mypy reads no further for other systems

if TYPE_CHECKING:
    from pathlib import Path

# In an access list as text: an inherited entry, or one for Everyone, Users or Authenticated Users.
_OPEN_ENTRY = r"ID\w*;|;(?:WD|BU|AU)\)"


def mode_of(path: "str | Path", status: os.stat_result) -> int:
    # A file that takes no rights from its folder, and is not open to all, counts as private.
    import win32security as security

    wanted, rights = security.DACL_SECURITY_INFORMATION, ""
    with suppress(security.error):  # FAT keeps none
        rights = security.ConvertSecurityDescriptorToStringSecurityDescriptor(
            security.GetFileSecurity(os.fspath(path), wanted), security.SDDL_REVISION_1, wanted
        )
    is_private = "(A;" in rights and not re.search(_OPEN_ENTRY, rights)
    return S_IMODE(status.st_mode) & (0o700 if is_private else 0o755)


def set_mode(path: "Path", mode: int) -> None:
    if not mode & S_IROTH and path.is_dir():
        import win32security as security

        # A closed folder does not close its files here. Only this call passes rights down to them.
        what = security.DACL_SECURITY_INFORMATION | security.PROTECTED_DACL_SECURITY_INFORMATION
        rights = _private_rights().GetSecurityDescriptorDacl()
        with suppress(security.error):
            security.SetNamedSecurityInfo(
                str(path), security.SE_FILE_OBJECT, what, None, None, rights, None
            )
    restrict_new(path, mode)
    os.chmod(path, mode)  # which only sets whether it is read-only


def restrict_new(path: "str | Path", mode: int) -> None:
    if mode & S_IROTH:
        return
    import win32security as security

    with suppress(security.error):  # FAT keeps none, and a file server may not let us set them
        security.SetFileSecurity(str(path), security.DACL_SECURITY_INFORMATION, _private_rights())


@cache
def _private_rights() -> Any:
    """Full rights for this user, the system and its administrators, as a profile has."""
    import win32security as security

    this_process = -1
    token = security.OpenProcessToken(this_process, security.TOKEN_QUERY)
    user = security.ConvertSidToStringSid(
        security.GetTokenInformation(token, security.TokenUser)[0]
    )
    entries = "".join(f"(A;OICI;FA;;;{account})" for account in (user, "SY", "BA"))
    return security.ConvertStringSecurityDescriptorToSecurityDescriptor(
        f"D:P{entries}", security.SDDL_REVISION_1
    )
