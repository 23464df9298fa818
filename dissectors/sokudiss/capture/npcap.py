"""What live capture must ask of Windows itself. Elsewhere there is nothing to ask."""

import ctypes
import os
import re
import sys
from uuid import UUID

_LONGEST_ALIAS = 256


def is_outdated() -> bool:
    """Whether wpcap.dll lacks `pcap_init`, as WinPcap's does. Importing cypcap is then a crash."""
    if sys.platform == "win32":
        # Where cypcap looks: Npcap's own folder, then the standard search path.
        own = os.path.expandvars(r"%SystemRoot%\System32\Npcap\wpcap.dll")
        try:
            library = ctypes.CDLL(own) if os.path.exists(own) else ctypes.CDLL("wpcap", winmode=0)
        except OSError:
            return False
        return not hasattr(library, "pcap_init")
    return False


def friendly_name(device: str) -> str:
    """The name in Windows' settings, such as "Wi-Fi", of the device `\\Device\\NPF_{GUID}`."""
    guid = re.search(r"\{\w{8}(-\w{4}){3}-\w{12}\}$", device)
    if sys.platform == "win32" and guid:
        helper = ctypes.windll.iphlpapi
        luid, alias = ctypes.c_uint64(), ctypes.create_unicode_buffer(_LONGEST_ALIAS + 1)
        if helper.ConvertInterfaceGuidToLuid(UUID(guid[0]).bytes_le, ctypes.byref(luid)) == 0:
            helper.ConvertInterfaceLuidToAlias(
                ctypes.byref(luid), alias, ctypes.c_size_t(len(alias))
            )
        return alias.value
    return ""
