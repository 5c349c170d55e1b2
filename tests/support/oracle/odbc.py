"""A session through unixODBC with the calls that trailhub uses. pyodbc would use the wide ones."""
import ctypes
from ctypes import byref, c_int, c_short, c_void_p

from support.host import Failure

ENVIRONMENT, CONNECTION, STATEMENT = 1, 2, 3
ODBC_VERSION, AUTOCOMMIT = 200, 102
TERMINATED, ERROR, ROLL_BACK = -3, -1, 1


class OdbcSession:
    """Commits nothing by itself."""

    def __init__(self, dsn: str) -> None:
        self._odbc = ctypes.CDLL("libodbc.so.2")
        self._environment = self._allocate(ENVIRONMENT, c_void_p())
        self._odbc.SQLSetEnvAttr(self._environment, ODBC_VERSION, c_void_p(3), 0)
        self._connection = self._allocate(CONNECTION, self._environment)
        self._check(CONNECTION, self._connection, self._odbc.SQLDriverConnect(
            self._connection, None, dsn.removeprefix("odbc:").encode(), TERMINATED, None, 0, None, 0))
        self._odbc.SQLSetConnectAttr(self._connection, AUTOCOMMIT, None, 0)
        self._statement = self._allocate(STATEMENT, self._connection)

    def _allocate(self, kind: int, parent: c_void_p) -> c_void_p:
        handle = c_void_p()
        self._odbc.SQLAllocHandle(kind, parent, byref(handle))
        return handle

    def _check(self, kind: int, handle: c_void_p, result: int) -> None:
        if c_short(result).value == ERROR:
            state, message = ctypes.create_string_buffer(6), ctypes.create_string_buffer(1024)
            self._odbc.SQLGetDiagRec(kind, handle, 1, state, byref(c_int()), message, len(message), byref(c_short()))
            raise Failure(message.value.decode())

    def script(self, text: str) -> None:
        """Each semicolon ends a statement."""
        for sql in filter(None, map(str.strip, text.split(";"))):
            self._check(STATEMENT, self._statement, self._odbc.SQLExecDirect(self._statement, sql.encode(), TERMINATED))

    def close(self) -> None:
        self._odbc.SQLEndTran(CONNECTION, self._connection, ROLL_BACK)
        self._odbc.SQLDisconnect(self._connection)
        self._odbc.SQLFreeHandle(CONNECTION, self._connection)
        self._odbc.SQLFreeHandle(ENVIRONMENT, self._environment)
