"""How inward keeps records and files in the home. Plugins that keep state use the same."""

from inward._support.stamps import Stamp
from inward._values import OMIT, OMIT_IF_EMPTY
from inward.storage._config_file import editing_config
from inward.storage._files import (
    UnsafePathError,
    explaining_os_errors,
    is_locked,
    locked,
    make_folder,
    open_private,
    refuse_link,
    write_file,
)
from inward.storage._hashes import blake3_file, cached_hash, sha256_file
from inward.storage._inputs import read_input, read_input_records
from inward.storage._records import (
    DamagedRecordError,
    NewerFormatError,
    canonical_json,
    from_data,
    parse_record,
    read_record,
    read_small_file,
    to_data,
    to_json,
    write_record,
)
from inward.storage._sqlite import open_database

__all__ = [
    "OMIT",
    "OMIT_IF_EMPTY",
    "DamagedRecordError",
    "NewerFormatError",
    "Stamp",
    "UnsafePathError",
    "blake3_file",
    "cached_hash",
    "canonical_json",
    "editing_config",
    "explaining_os_errors",
    "from_data",
    "is_locked",
    "locked",
    "make_folder",
    "open_database",
    "open_private",
    "parse_record",
    "read_input",
    "read_input_records",
    "read_record",
    "read_small_file",
    "refuse_link",
    "sha256_file",
    "to_data",
    "to_json",
    "write_file",
    "write_record",
]
