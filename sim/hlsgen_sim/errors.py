"""The ways in which a simulation fails."""


class SimulationError(Exception):
    """The base of the others, and the failure of an outside simulator."""


class AddressError(SimulationError):
    """An access outside the memory given. `address` is as the circuit drove it."""

    def __init__(self, port: str, address: int, is_write: bool) -> None:
        super().__init__(port, address, is_write)
        self.port, self.address, self.is_write = port, address, is_write

    def __str__(self) -> str:
        access = "write to" if self.is_write else "read of"
        return f"{access} address {self.address} on port {self.port} is outside its memory"


class _Unfinished(SimulationError):
    def __init__(self, cycle: int, channels: dict[str, tuple[bool, bool]]) -> None:
        super().__init__(cycle, channels)
        self.cycle = cycle
        self.channels = channels
        """The valid and ready of each inner channel."""


class Stuck(_Unfinished):
    """A deadlock: by `cycle`, nothing in or around the circuit could change any more."""

    def __str__(self) -> str:
        return f"the circuit is deadlocked by cycle {self.cycle:,}"


class OutOfCycles(_Unfinished):
    """The call reached the cycle limit."""

    def __str__(self) -> str:
        return f"the circuit has not finished after {self.cycle:,} cycles"


class ProtocolError(SimulationError):
    """The circuit broke a rule of its ports."""


class MissingTool(SimulationError):
    """The engine needs a program that is not installed."""

    def __init__(self, program: str) -> None:
        super().__init__(program)
        self.program = program

    def __str__(self) -> str:
        return f"this engine needs `{self.program}`, which is not on the PATH"
