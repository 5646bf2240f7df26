"""The Mandelbrot set, in single precision. Each pixel's loop ends when its orbit escapes."""

import numpy as np

from hlsgen import Array, f32, kernel, u8

HEIGHT, WIDTH = 7, 16


def escape_time(real: f32, imaginary: f32, limit: u8) -> u8:
    x: f32 = 0
    y: f32 = 0
    for step in range(limit):
        if x * x + y * y > 4:
            return step
        x, y = x * x - y * y + real, 2 * x * y + imaginary
    return limit


@kernel
def mandelbrot(
    times: Array[u8, HEIGHT, WIDTH], left: f32, top: f32, dx: f32, dy: f32, limit: u8
) -> None:
    """Sets each pixel to the number of steps that its orbit takes to escape, up to `limit`."""
    for row in range(HEIGHT):
        for column in range(WIDTH):
            times[row, column] = escape_time(left + column * dx, top - row * dy, limit)


if __name__ == "__main__":
    times = np.zeros((HEIGHT, WIDTH), np.uint8)
    mandelbrot(times, -2.0, 1.125, 0.1875, 0.375, 8)

    rows, columns = np.ogrid[:HEIGHT, :WIDTH]
    points = (-2 + 0.1875 * columns) + 1j * (1.125 - 0.375 * rows)
    orbits, expected = np.zeros_like(points), np.zeros_like(times)
    for _ in range(8):
        inside = abs(orbits) <= 2
        expected += inside
        orbits[inside] = orbits[inside] ** 2 + points[inside]
    assert (times == expected).all()
    for line in times:
        print("".join("  .:-=+*#"[time] for time in line))
