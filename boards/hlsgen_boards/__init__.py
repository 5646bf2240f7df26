"""From a kernel's circuit to figures, a bitstream, and calls to a board.

Import from the modules, so as to pay only for what is used:

- `devices`: `device`, `devices`, and with them the `timing.DelayModel`
- `synthesis`: `synthesise`
- `catalogue`: `board`, `boards`
- `bitstream`: `build`
- `link`: `Link`
- `errors`: `BoardError` and its kinds
"""
