"""Random options of `hlsgen.compile`. Those that keep their defaults are left out."""

from hlsgen.compiler import MAY_BE_DISABLED
from hlsgen_boards import devices


def draw_options(dice, memories):
    options = {}
    memory = dice.weighted(memories)
    if memory != "port":
        options["memory"] = memory
    if memory != "ram" and dice.chance(65):
        options["latency"] = dice.pick([2, 2, 3, 4, 5, 7, 10, 10, 16, 40])
    if dice.chance(55):
        options["ordering"] = dice.pick(["in-order", "address-queue", "lsq", "lsq"])
    if dice.chance(50):
        options["mhz"] = dice.weighted({0: 8, 10: 2, 25: 3, 80: 3, 125: 2, 250: 1, 1000: 1})
    if dice.chance(25):
        options["device"] = dice.pick([device.name for device in devices.devices()])
    if dice.chance(35):
        share = dice.pick([6, 6, 15, 15, 50, 100])
        options["disable"] = [name for name in MAY_BE_DISABLED if dice.chance(share)]
    if dice.chance(3):
        options["unroll"] = dice.pick([1, 2, 2])
    if dice.chance(15):
        options["parallel"] = dice.pick([2, 3, 4, 8])
    if dice.chance(15):
        options["bus_width"] = dice.pick([8, 16, 32, 64, 128, 256, 512])
    if dice.chance(10):
        options["interleave"] = dice.pick([1, 2, 3, 4, 8])
    if dice.chance(60):
        options["stalls"] = dice.pick([0.1, 0.3, 0.5, 0.8])
        options["seed"] = dice.below(100)
    return options
