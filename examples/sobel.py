"""Sobel edge detection. A window slides along each row, so a pixel costs three reads."""

import numpy as np

from hlsgen import Array, kernel, u8

HEIGHT, WIDTH = 24, 32


def smooth(line: tuple[int, int, int]) -> int:
    return line[0] + 2 * line[1] + line[2]


@kernel
def sobel(image: Array[u8, HEIGHT, WIDTH], edges: Array[u8, HEIGHT - 2, WIDTH - 2]) -> None:
    """The strength of the gradient at each pixel that has all eight neighbours."""
    for y in range(HEIGHT - 2):
        left = centre = (0, 0, 0)
        for x in range(WIDTH):
            right = (image[y, x], image[y + 1, x], image[y + 2, x])
            across = smooth(right) - smooth(left)
            down = smooth((left[2] - left[0], centre[2] - centre[0], right[2] - right[0]))
            if x >= 2:
                edges[y, x - 2] = min(abs(across) + abs(down), 255)
            left, centre = centre, right


if __name__ == "__main__":
    rows, columns = np.ogrid[:HEIGHT, :WIDTH]
    disc = (rows - 12) ** 2 + (columns - 16) ** 2 < 70
    image = (100 * disc + np.random.default_rng(9).integers(0, 12, disc.shape)).astype(np.uint8)
    edges = np.zeros((HEIGHT - 2, WIDTH - 2), np.uint8)
    sobel(image, edges)

    windows = np.lib.stride_tricks.sliding_window_view(image, (3, 3))
    weights = np.outer([1, 2, 1], [-1, 0, 1])
    strength = sum(abs((windows * w).sum(axis=(2, 3))) for w in (weights, weights.T))
    assert (edges == np.minimum(strength, 255)).all()
    for row in edges:
        print("".join("#" if pixel > 127 else "." for pixel in row))
