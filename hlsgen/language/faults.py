"""The errors of a software run. Where Python has an exception for one, it is that too."""

from hlsgen.errors import Failure, Refused


class BadArgument(Refused):
    """An argument does not suit its parameter."""


class Fault(Failure):
    """The kernel did what the language forbids."""


class IndexFault(Fault, IndexError):
    pass


class DivisionFault(Fault, ZeroDivisionError):
    pass


class ValueFault(Fault, ValueError):
    pass


class AssertionFault(Fault, AssertionError):
    pass
