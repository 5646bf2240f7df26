"""The board's end of the link: takes requests from a UART, and answers the sound ones."""

from amaranth.hdl import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.crc.catalog import CRC16_XMODEM  # type: ignore[import-untyped]
from amaranth.lib.wiring import In, Out

from hlsgen_boards.protocol import ESCAPE, FLAG, FLIP, OFFSET_BYTES, OPERATION_BITS, Operation
from hlsgen_boards.uart import Receiver, Transmitter


class Endpoint(wiring.Component):
    """Turns requests into byte accesses at `region` and `offset`, and one-cycle `order`s.

    While `reading`, `read_data` has a whole byte's time on the line to follow the address. An
    `order` is an `Operation`, or 0. It holds no payload: bytes are written as they arrive.
    """

    rx: Signal
    tx: Signal
    region: Signal
    offset: Signal
    write: Signal
    write_data: Signal
    reading: Signal
    read_data: Signal
    order: Signal

    def __init__(self, divisor: int, regions: int, region_size: int) -> None:
        self._divisor = divisor
        super().__init__(
            {"rx": In(1, init=1), "tx": Out(1, init=1), "order": Out(OPERATION_BITS)}
            | {"region": Out(range(regions)), "offset": Out(range(region_size))}
            | {"write": Out(1), "write_data": Out(8), "reading": Out(1), "read_data": In(8)}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.receiver = receiver = Receiver(self._divisor)
        m.submodules.transmitter = transmitter = Transmitter(self._divisor)
        m.submodules.crc = crc = CRC16_XMODEM().create()
        m.d.comb += [receiver.line.eq(self.rx), self.tx.eq(transmitter.line)]

        # Bytes are many cycles apart, so every event is a registered pulse and every state has a
        # bit of its own. That keeps the link from ever being what limits the clock.
        flag, received, escaped, turn, sent, advance = (Signal() for _ in range(6))
        m.d.sync += [pulse.eq(0) for pulse in (flag, received, advance, self.write, self.order)]

        # The link is half duplex, so one register and one CRC serve both directions.
        byte = self.write_data
        m.d.comb += [transmitter.i.payload.eq(byte), transmitter.i.valid.eq(sent)]
        m.d.comb += [crc.start.eq(flag), crc.valid.eq(received | sent), crc.data.eq(byte)]
        with m.If(receiver.o.valid):
            raw = receiver.o.payload
            m.d.sync += [
                flag.eq(raw == FLAG),
                escaped.eq(raw == ESCAPE),
                received.eq((raw != FLAG) & (raw != ESCAPE)),
                byte.eq(raw ^ Mux(escaped, FLIP, 0)),
            ]

        command, count, last = Signal(8), Signal(8), Signal()
        operation = command[:OPERATION_BITS]
        m.d.sync += last.eq(count == 1)
        with m.If(advance):
            m.d.sync += [self.offset.eq(self.offset + 1), count.eq(count - 1)]

        # A request: the header's fields and CRC, then for a write the payload and its CRC.
        offset_bytes = (self.offset[8 * index :][:8] for index in range(OFFSET_BYTES))
        fields = [command, self.region, *offset_bytes, count]
        in_header, in_payload, in_trailer = Signal(len(fields) + 2), Signal(), Signal(2)
        with m.If(received):
            for field, is_next in zip(fields, in_header, strict=False):
                with m.If(is_next):
                    m.d.sync += field.eq(byte)
            m.d.sync += [self.write.eq(in_payload), advance.eq(in_payload)]
            m.d.sync += [in_header.eq(in_header << 1), in_payload.eq(in_payload & ~last)]
            m.d.sync += in_trailer.eq(Cat(in_payload & last, in_trailer))

        ended, sound = Signal(2), Signal(2)
        m.d.sync += ended.eq(Mux(received, Cat(in_header[-1], in_trailer[-1]), 0))
        m.d.sync += sound.eq(Mux(crc.match_detected, ended, 0))
        sound_header, sound_payload = sound

        # A reply: the command, then for a read the data, then a CRC.
        echoing, closing = Signal(), Signal(2)
        with m.If(sound_header & (operation == Operation.WRITE)):
            m.d.sync += in_payload.eq(1)
        with m.Elif(sound_header | sound_payload):
            m.d.sync += [self.order.eq(operation), echoing.eq(1)]
        replying = echoing | self.reading | closing.any()
        m.d.sync += [turn.eq(replying & transmitter.i.ready & ~turn & ~sent), sent.eq(turn)]
        with m.If(turn):
            more = Mux(echoing, operation == Operation.READ, self.reading & ~last)
            m.d.sync += [
                # A CRC that takes in its own upper byte shifts its lower byte up.
                byte.eq(Mux(echoing, command, Mux(self.reading, self.read_data, crc.crc[8:]))),
                advance.eq(self.reading),
                echoing.eq(0),
                self.reading.eq(more),
                closing.eq(Cat((echoing | self.reading) & ~more, closing)),
            ]

        with m.If(flag):
            others = (in_payload, in_trailer, echoing, self.reading, closing)
            m.d.sync += [in_header.eq(1), *(state.eq(0) for state in others)]
        return m
