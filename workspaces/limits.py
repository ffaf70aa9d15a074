"""Limits on what users send. docs/limits.md lists them; past one, Pawl refuses at once."""

MIB = 1024 * 1024
GIB = 1024 * MIB

UPLOAD_BYTES = 2 * GIB
UNPACKED_BYTES = 16 * GIB
JSON_BODY_BYTES = 16 * MIB
JSON_DEPTH = 100

WORKSPACE_BYTES = 100 * MIB
WORKSPACE_FILES = 20_000
FILE_BYTES = 20 * MIB
PATH_DEPTH = 32
YAML_BYTES = 1 * MIB

TRACE_BYTES = 16 * MIB
TRACE_MESSAGES = 10_000
OTLP_BODY_BYTES = 64 * MIB
CONVERSATION_BYTES = 256 * MIB  # One session's log, or the spans of one trace id, each repeating the history.
SESSION_BYTES = 64 * MIB  # Past this, further trace ids of a session are read as another conversation.
BLESS_AT_ONCE = 2_000
RULES_PER_GOLDEN = 100

API_RATE = 6_000  # A minute. A command that follows a job asks about seven times a second.
STRANGER_RATE = 300
SIGN_IN_RATE = 10
SIGN_IN_SECONDS = 300
SIGN_IN_SPREAD = 10  # An address, or an account, is allowed this many times what the two are together.
OPEN_INVITATIONS = 200
INVITATION_DAYS = 90


def size(count: int) -> str:
    """A number of bytes as a limit's error message states it."""
    if count >= GIB:
        return f"{count / GIB:.3g} GiB"
    return f"{count / MIB:.3g} MiB" if count >= MIB else f"{count:,} bytes"
