"""A PI controller and a model of its motor: two tasks, each of which waits for the other."""

from hlsgen import Fifo, InStream, OutStream, i16, i32, kernel, tasks

LIMIT = 20_000


def controller(setpoints: InStream[i16], measured: Fifo[i16], drive: Fifo[i16]) -> None:
    integral: i32 = 0
    for setpoint in setpoints:
        error = setpoint - measured.get()
        integral += error
        drive.put(max(-LIMIT, min(2 * error + (integral >> 2), LIMIT)))


def motor(drive: Fifo[i16], measured: Fifo[i16], speeds: OutStream[i16]) -> None:
    speed: i16 = 0
    for voltage in drive:
        speed += (voltage - speed) >> 3
        measured.put(speed)
        speeds.put(speed)


@kernel
def control_loop(setpoints: InStream[i16], speeds: OutStream[i16]) -> None:
    drive, measured = Fifo(i16), Fifo(i16)
    measured.put(0)  # Without a first item, each task would wait for the other.
    with tasks():
        controller(setpoints, measured, drive)
        motor(drive, measured, speeds)


if __name__ == "__main__":
    speeds: list[int] = []
    control_loop([5000] * 100 + [-3000] * 100, speeds)
    assert abs(speeds[99] - 5000) < 10 and abs(speeds[-1] + 3000) < 10
    print(f"the speed settles at {speeds[99]}, and then at {speeds[-1]}")
