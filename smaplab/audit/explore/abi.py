"""Generated from explorer/tasks.h by test/layouts.py."""

# fmt: off
# ruff: noqa
import ctypes as c
import enum

STATE_BYTES = 33554432
FEATURES = 262144
SPARE_SHIFT = 32
NEAR_SPARES = 48
SPARES = 51
FEEDBACK_FEATURES = 4096
FEEDBACK_EVENTS = 1024
FEEDBACK_FINDINGS = 64
FEEDBACK_REGISTRATIONS = 256
FEEDBACK_RULES = 8192
EVENT_TEXT = 48
WORK_PER_CALL = 1024
SMAP_AUDIT_REQUEST = 1397571920
PROGRAM_CALLS = 24
CALLERS = 2
CALL_ARGUMENTS = 4
CALL_BUFFERS = 12
CALL_NODES = 64
CALL_BLOB_BYTES = 4096
CALL_TEXT = 256
ADDRESS_BUFFER = 1
CONTROL_BUFFER = 2
RENUMBERED = 99
ARGUMENTS = 255
INTERFACES = 1024
SETTING_TEXT = 4096
ANSWERS = 384
GOALS = 2048
GOAL_GUARDS = 31
PART_WORDS = 131072
REPRODUCERS = 512
ENTRIES = 4096
STORE_BYTES = 16777216
SHARED_BYTES = 4194304
ENTRY_FIELDS = 24
ENTRY_OUTPUTS = 4
ENTRY_WANTED = 6
MARKS = 262144
WORDS = 256
GROWERS = 512
FIRST_FILES = 16
BUFFER_BYTES = 65536
FILLED_BYTES = 1024
KEPT_BYTES = 256
SPARES_APART = 7
ONES = 4294967297
LETTERS = 7016996765293437281

class Injection(enum.IntEnum):
    FAIL_ALLOCATION = 0
    FAIL_COPY = 1
    SWITCH_AT = 2
    AWAIT_TURN = 3
    END_TURN = 4
    END_INJECTION = 5
    ANSWER = 6
    LIE = 7
    KEEP_ANSWERS = 8
    FORGET_ANSWERS = 9
    INTERRUPT = 10

class Syscall(enum.IntEnum):
    OPEN = 0
    SOCKET = 1
    MAKE_FILE = 2
    MAKE_EVENTFD = 3
    MAKE_PIPE = 4
    MAKE_PAIR = 5
    MAKE_TAP = 6
    MAKE_SERVED = 7
    FIND_FAMILY = 8
    FIND_LINK = 9
    NAME_NEWEST_LINK = 10
    READ = 11
    WRITE = 12
    READ_PARTS = 13
    WRITE_PARTS = 14
    SPLICE_OUT = 15
    SPLICE_IN = 16
    ASK_FOR_SIGNALS = 17
    SEEK = 18
    POLL = 19
    MAP = 20
    IOCTL = 21
    IOCTL_32 = 22
    READ_32 = 23
    WRITE_32 = 24
    SET_OPTION_32 = 25
    GET_OPTION_32 = 26
    SYNC = 27
    LIST = 28
    CLOSE = 29
    RENUMBER = 30
    SET_OPTION = 31
    GET_OPTION = 32
    BIND = 33
    CONNECT = 34
    LISTEN = 35
    ACCEPT = 36
    SEND = 37
    SEND_CONTROL = 38
    RECEIVE = 39
    GET_NAME = 40
    GET_PEER = 41
    SHUT_DOWN = 42
    SEND_FROM_FAR_END = 43
    WRITE_FROM_FAR_END = 44
    TYPE_AT_PEER = 45
    MOUNT = 46
    MOUNT_SERVED = 47
    REMOUNT = 48
    SYNC_ALL = 49
    MAKE_FIFO = 50
    CHECK_ACCESS = 51
    EXCHANGE = 52
    MAKE_FOLDER = 53
    REMOVE = 54
    RENAME = 55
    LINK = 56
    SYMLINK = 57
    READ_LINK = 58
    TRUNCATE = 59
    ALLOCATE = 60
    CHANGE_MODE = 61
    CHANGE_OWNER = 62
    CHANGE_TIMES = 63
    LOCK_FILE = 64
    LOCK_RANGE = 65
    COPY_RANGE = 66
    DIRTY_MAPPING = 67
    DROP_CACHE = 68
    REOPEN_BY_HANDLE = 69
    STATUS = 70
    FILE_SYSTEM_STATUS = 71
    SET_ATTRIBUTE = 72
    GET_ATTRIBUTE = 73
    LIST_ATTRIBUTES = 74
    REMOVE_ATTRIBUTE = 75
    DESCRIBE = 76
    MAP_DEVICE = 77
    ASK_MAPPER = 78
    MESSAGE_TARGET = 79
    START_QUEUES = 80
    AWAIT_WORKERS = 81
    ANSWER = 82
    LIE = 83
    PROBE = 84
    INTERRUPT = 85
    CHANGE = 86
    UNLOAD = 87
    LOAD = 88

class Fill(enum.IntEnum):
    ZEROS = 0
    POINTERS = 1
    ONES = 2
    LETTERS = 3

class NodeKind(enum.IntEnum):
    NUMBER = 0
    POINTER = 1
    RESULT = 2
    OUTPUT = 3
    LENGTH = 4
    ADDRESS = 5

class Failure(enum.IntEnum):
    NONE = 0
    ALLOCATION = 1
    COPY = 2
    UNMAPPED = 3
    READ_ONLY = 4

class CallHeader(c.Structure):
    _fields_ = (("syscall", c.c_uint8), ("buffer_count", c.c_uint8), ("node_count", c.c_uint8), ("caller", c.c_uint8), ("failure", c.c_uint8), ("failed_buffer", c.c_uint8), ("failed_at", c.c_uint16), ("switch_at", c.c_uint16), ("fills", c.c_uint8 * 12), ("lengths", c.c_uint16 * 12), ("blob_bytes", c.c_uint16), ("arguments", c.c_uint64 * 4), )

class Task(enum.IntEnum):
    EXPLORE = 0
    CONFIGURE = 1
    FINISH = 2
    MINIMISE = 3
    CONFIRM = 4
    CONFIRM_APART = 5

class Ending(enum.IntEnum):
    NONE = 0
    TIME_IS_UP = 1
    DONE = 2
    STUCK = 3
    OUT_OF_MEMORY = 4
    WANTS_NEW_GUEST = 5

class InterfaceKind(enum.IntEnum):
    DEVICE = 0
    FILE = 1
    SETTING = 2
    SOCKET = 3
    NETLINK = 4
    SOCKET_OPTIONS = 5
    LINE_DISCIPLINE = 6
    DESCRIPTOR = 7
    AVOIDED = 8
    NETWORK_DEVICE = 9
    FILE_SYSTEM = 10
    MAPPER_TARGET = 11
    FIREWALL_RULE = 12
    PACKETS = 13

class Footprint(c.Structure):
    _fields_ = (("touched", c.c_uint64 * 4), ("changed", c.c_uint64 * 4), ("used", c.c_uint64), ("released", c.c_uint64), )

class Event(c.Structure):
    _fields_ = (("kind", c.c_uint8), ("size", c.c_uint8), ("is_constant", c.c_uint8), ("site", c.c_uint32), ("address", c.c_uint64), ("_", c.c_uint64 * 12), )

class Registration(c.Structure):
    _fields_ = (("kind", c.c_uint32), ("_", c.c_uint64 * 2), ("name", c.c_char * 32), )

class AttributeRule(c.Structure):
    _fields_ = (("kind", c.c_uint16), ("size", c.c_uint16), ("nested", c.c_uint32), ("value", c.c_uint64), )

class Feedback(c.Structure):
    _fields_ = (("explorer", c.c_uint32), ("recording", c.c_uint32), ("only_hardware", c.c_uint32), ("follows_interrupts", c.c_uint32), ("own_blocks", c.c_uint32), ("creations", c.c_uint32), ("stores", c.c_uint32), ("work", c.c_uint32), ("feature_count", c.c_uint32), ("event_count", c.c_uint32), ("finding_count", c.c_uint32), ("registration_count", c.c_uint32), ("rule_count", c.c_uint32), ("own_port", c.c_uint32), ("live_objects", c.c_uint32), ("unasked_allocations", c.c_uint32), ("footprint", Footprint), ("findings", c.c_uint32 * 64), ("features", c.c_uint32 * 4096), ("hits", c.c_uint8 * 262144), ("ever_ran", c.c_uint8 * 262144), ("events", Event * 1024), ("registrations", Registration * 256), ("rules", AttributeRule * 8192), )

class Settings(c.Structure):
    _fields_ = (("task", c.c_uint32), ("is_steered", c.c_uint32), ("probes_sockets", c.c_uint32), ("job", c.c_uint32), ("jobs", c.c_uint32), ("milliseconds", c.c_uint64), ("calls", c.c_uint64), ("stand_in", c.c_char * 256), ("parameters", c.c_char * 4096), ("reload", c.c_char * 4096), ("avoided", c.c_char * 4096), )

class Progress(c.Structure):
    _fields_ = (("calls", c.c_uint64), ("cost", c.c_uint64), ("own_blocks", c.c_uint64), ("milliseconds", c.c_uint64), ("has_begun", c.c_uint32), ("has_32_bit_calls", c.c_uint32), ("loading_allocates", c.c_uint32), ("ending", c.c_uint32), ("running_count", c.c_uint32), ("current_call", c.c_uint32), ("is_patient", c.c_uint32), ("current_reproducer", c.c_uint32), ("overflows", c.c_uint32), ("interface_count", c.c_uint32), ("first_free_kib", c.c_uint32), ("last_free_kib", c.c_uint32), )

class Interface(c.Structure):
    _fields_ = (("kind", c.c_uint32), ("name", c.c_char * 256), ("original", c.c_char * 60), )

class Hardware(c.Structure):
    _fields_ = (("is_taken", c.c_uint32), ("was_searched", c.c_uint32), ("layout", c.c_uint32), ("answer_count", c.c_uint32), ("answers", c.c_uint64 * 384), )

class Session(c.Structure):
    _fields_ = (("feedback", Feedback), ("settings", Settings), ("progress", Progress), ("interfaces", Interface * 1024), ("hardware", Hardware), ("running", c.c_uint64 * 15601), )

class Goal(c.Structure):
    _fields_ = (("block", c.c_uint32), ("guards", c.c_uint32 * 31), )

class Stored(c.Structure):
    _fields_ = (("offset", c.c_uint32), ("count", c.c_uint32), )

class Reproducer(c.Structure):
    _fields_ = (("key", c.c_uint32), ("is_wanted", c.c_uint32), ("is_confirmed", c.c_uint32), ("needs_unloading", c.c_uint32), ("calls_before", c.c_uint64), ("whole", Stored), ("shortest", Stored), )

class Field(c.Structure):
    _fields_ = (("buffer", c.c_uint8), ("size", c.c_uint8), ("offset", c.c_uint16), )

class Node(c.Structure):
    _fields_ = (("field", Field), ("kind", c.c_uint8), ("call", c.c_uint8), ("buffer", c.c_uint8), ("value", c.c_uint64), )

class Entry(c.Structure):
    _fields_ = (("program", Stored), ("key", c.c_uint64), ("target", c.c_uint64), ("signature", c.c_uint32), ("cost", c.c_uint32), ("stages", c.c_uint16), ("is_fragile", c.c_uint8), ("wants_handle", c.c_uint8), ("was_mended", c.c_uint8), ("timings", c.c_uint8), ("has_succeeded", c.c_uint8), ("has_touched_memory", c.c_uint8), ("makes_objects", c.c_uint8), ("changes_state", c.c_uint8), ("shows_state", c.c_uint8), ("leaves_objects", c.c_uint8), ("is_put_off", c.c_uint8), ("is_creator", c.c_uint8), ("field_count", c.c_uint8), ("output_count", c.c_uint8), ("wanted_count", c.c_uint8), ("footprint", Footprint), ("fields", Field * 24), ("outputs", Node * 4), ("wanted", c.c_uint64 * 6), )

class Removals(c.Structure):
    _fields_ = (("files", c.c_char * 256 * 16), ("has_files", c.c_uint32), ("file_count", c.c_uint32), ("count", c.c_uint32), ("are_allowed", c.c_uint32), ("first", Stored), ("first_missing", c.c_uint32), ("was_tried_while_open", c.c_uint32), ("calls_before", c.c_uint64), )

class Corpus(c.Structure):
    _fields_ = (("random", c.c_uint64), ("goal_count", c.c_uint32), ("earlier_count", c.c_uint32), ("entry_count", c.c_uint32), ("reproducer_count", c.c_uint32), ("stored_bytes", c.c_uint32), ("goals", Goal * 2048), ("parts", c.c_uint32 * 131072), ("reproducers", Reproducer * 512), ("earlier", Stored * 4096), ("entries", Entry * 4096), ("reloading", Stored), ("configured", Stored), ("link_maker", Stored), ("writable_mount", Stored), ("growers", Stored * 512), ("grower_count", c.c_uint32), ("growers_run", c.c_uint32), ("store", c.c_uint64 * 2097152), ("seen", c.c_uint8 * 262144), ("seen_in_context", c.c_uint8 * 262144), ("finders", c.c_uint16 * 262144), ("marks", c.c_uint64 * 262144), ("mark_count", c.c_uint32), ("word_count", c.c_uint32), ("words", c.c_char * 48 * 256), ("last_news", c.c_uint64), ("cost_of_harm", c.c_uint64), ("cost_of_slow", c.c_uint64), ("reason", c.c_uint64), ("parent", c.c_uint32), ("looked_at", c.c_uint32), ("has_old_files", c.c_uint32), ("has_probed_files", c.c_uint32), ("rescans", c.c_uint32), ("turns", c.c_uint32), ("fresh_starts", c.c_uint32), ("is_fresh_start", c.c_uint32), ("first_objects", c.c_uint32), ("registrations_probed", c.c_uint32), ("taken_up", c.c_uint32), ("has_bans", c.c_uint32), ("lifted_bans", c.c_uint32), ("removals", Removals), )

class State(c.Structure):
    _fields_ = (("session", Session), ("corpus", Corpus), )
