"""Writes cases of ops into the working folder, with results from NumPy, SciPy and Pillow.

Each line of cases.txt has an op, its arguments, its input, its results, a tolerance and marks. The mark
"float32" is for values that halves cannot hold, "gpu" for work that the host cannot or should not do, and
"idle" for none.
"""

import itertools

import numpy as np
from PIL import Image
from scipy import interpolate, ndimage

rng = np.random.default_rng(1)
names = (f"{number}.npy" for number in itertools.count())
lines = []
EDGES = {"clamp": "nearest", "wrap": "wrap", "mirror": "reflect", "constant": "constant"}
GRID_EDGES = {"clamp": "nearest", "wrap": "grid-wrap", "mirror": "reflect", "constant": "grid-constant"}


def save(array):
    name = next(names)
    np.save(name, array)
    return name


def case(op, x, arguments, want, tolerance=1e-5, marks=""):
    """`arguments` is a text, or a format and its arrays."""
    text, *arrays = arguments if isinstance(arguments, tuple) else (arguments,)
    results = ",".join(save(result) for result in (want if isinstance(want, tuple) else (want,)))
    lines.append(f"{op}|{text.format(*map(save, arrays))}|{save(x)}|{results}|{tolerance}|{marks}-")


def exact(values):
    """Numbers that halves hold too."""
    return np.asarray(values).astype(np.float16).astype(np.float64)


def floats(*shape, low=0, high=1):
    return exact(rng.uniform(low, high, shape))


def pixels(*shape):
    return rng.integers(0, 256, shape, np.uint8)


def ints(values):
    return np.asarray(values, np.int32)


def to_bytes(values):
    return np.floor(np.clip(values, 0, 255) + 0.5).astype(np.uint8)


def windows(x, radius, edge="clamp"):
    """[H, W, ..., window rows, window columns], each of which is then reduced alone."""
    mode = {"clamp": "edge", "mirror": "symmetric"}.get(edge, edge)
    padded = np.pad(x, [(radius, radius)] * 2 + [(0, 0)] * (x.ndim - 2), mode)
    return np.lib.stride_tricks.sliding_window_view(padded, (2 * radius + 1,) * 2, (0, 1))


def spoiled(x, *values):
    x = x.copy()
    for number, value in enumerate(values):
        x[3 + 20 * number, 2 + 15 * number] = value
    return x


def box_filters():
    x = floats(13, 21, 3)
    for (edge, mode), radius in zip(EDGES.items(), (1, 7, 9, 30), strict=True):
        size = (2 * radius + 1, 2 * radius + 1, 1)
        case("box_blur", x, f"{radius},edge={edge}", ndimage.uniform_filter(x, size, mode=mode))
        case("erode", x, f"{radius},edge={edge}", ndimage.minimum_filter(x, size, mode=mode), 0)
    x = floats(75, 141)
    for radius in (6, 8, 31, 64):
        case(
            "box_blur", x, f"{radius}", ndimage.uniform_filter(x, 2 * radius + 1, mode="nearest"), marks="gpu"
        )
    case("dilate", x, "33", ndimage.maximum_filter(x, 67, mode="nearest"), 0, "gpu")
    x = pixels(2, 3, 11, 9)
    blurred = ndimage.uniform_filter(x.astype(float), (1, 1, 5, 5), mode="nearest")
    case("box_blur", x, "2", to_bytes(blurred), 0, "float32")
    case("dilate", x, "7", ndimage.maximum_filter(x, (1, 1, 15, 15), mode="nearest"), 0)
    x = rng.random((19, 23)) < 0.02
    case("dilate", x, "2", ndimage.binary_dilation(x, np.ones((5, 5))), 0)
    case("erode", ~x, "7", ndimage.minimum_filter(~x, 15, mode="nearest"), 0)
    case("box_blur", np.full((1, 1), 0.5), "9", np.full((1, 1), 0.5))
    x = floats(61, 47, low=0.5) * 2.0**127
    for radius in 2, 20:
        case("box_blur", x, f"{radius}", windows(x, radius).mean((-2, -1)), marks="gpu float32")
    x = spoiled(floats(61, 47), np.nan, 1e30, -np.inf)
    with np.errstate(invalid="ignore"):
        case("box_blur", x, "7", windows(x, 7).mean((-2, -1)), marks="float32")
    case("erode", x, "7", windows(x, 7).min((-2, -1)), 0, "float32")
    case("box_blur", floats(0, 5, 3), "9", floats(0, 5, 3), marks="idle")


def guided(x, guide, radius, epsilon):
    """He, Sun and Tang's equations 19 to 21. Both are [H, W, C]."""

    def mean(values):
        return windows(values, radius).mean((-2, -1))

    def outer(a, b):
        return a[..., :, None] * b[..., None, :]

    variance = mean(outer(guide, guide)) - outer(mean(guide), mean(guide))
    covariance = mean(outer(guide, x)) - outer(mean(guide), mean(x))
    slope = np.linalg.solve(variance + epsilon * np.eye(guide.shape[2]), covariance)
    offset = mean(x) - np.einsum("hwg,hwgc->hwc", mean(guide), slope)
    return np.einsum("hwg,hwgc->hwc", guide, mean(slope)) + mean(offset)


def bilateral(x, space, colour, radius):
    near = windows(x, radius)
    distance = np.add.outer(*[np.arange(-radius, radius + 1) ** 2] * 2)
    difference = np.abs(near - x[..., None, None]).sum(2, keepdims=True)
    weight = np.exp(-distance / 2 / space**2 - difference**2 / 2 / colour**2) * (distance <= radius**2)
    return (weight * near).sum((-2, -1)) / weight.sum((-2, -1))


def other_filters():
    x = floats(9, 11, 3, low=-2)
    for (edge, mode), radius in zip(EDGES.items(), (1, 2, 3, 2), strict=True):
        size = (2 * radius + 1, 2 * radius + 1, 1)
        case("median_filter", x, f"{radius},edge={edge}", ndimage.median_filter(x, size, mode=mode), 0)
    ties = ints(rng.integers(-2, 3, (31, 33)))
    for radius in (1, 2, 4):
        case(
            "median_filter",
            ties,
            f"{radius}",
            ndimage.median_filter(ties, 2 * radius + 1, mode="nearest"),
            0,
            "gpu",
        )
    x = pixels(5, 7)
    case("median_filter", x, "21", ndimage.median_filter(x, 43, mode="nearest"), 0, "gpu")
    x = floats(5, 7)
    case("median_filter", x, "10", ndimage.median_filter(x, 21, mode="nearest"), 0, "gpu")
    x = spoiled(floats(27, 21), np.nan, np.inf)
    for radius in (1, 3):
        case("median_filter", x, f"{radius}", np.median(windows(x, radius), (-2, -1)), 0, "gpu")

    x = floats(9, 11, 3)
    case("bilateral_filter", x, "2,0.4", bilateral(x, 2, 0.4, 3))
    x = pixels(7, 5, 1)
    case(
        "bilateral_filter",
        x[..., 0],
        "3,40,radius=2",
        to_bytes(bilateral(x.astype(float), 3, 40, 2))[..., 0],
        1,
    )

    x, guide = floats(13, 17, 2), floats(13, 17, 3)
    grey = guide[..., :1]
    case("guided_filter", x, ("{},2,0.1", grey[..., 0]), guided(x, grey, 2, 0.1))
    case("guided_filter", x, ("{},8,0.01", guide), guided(x, guide, 8, 0.01), marks="gpu float32")
    flat = np.repeat(grey, 3, 2)
    case("guided_filter", x, ("{},3,0.001", flat), guided(x, flat, 3, 0.001), 1e-4, "gpu float32")
    batch = [np.moveaxis(np.stack([a, a[::-1]]), 3, 1) for a in (x, guide, guided(x, guide, 1, 0.1))]
    case("guided_filter", batch[0], ("{},1,0.1", batch[1]), batch[2], marks="gpu")
    x, grey = spoiled(floats(61, 47, 1), np.nan, 1e12), floats(61, 47, 1)
    want = guided(x, grey, 2, 0.1)
    case("guided_filter", x, ("{},2,0.1", grey), want, 1e-3, "gpu float32")

    x = floats(7, 9)
    dx, dy = ndimage.sobel(x, 1, mode="nearest"), ndimage.sobel(x, 0, mode="nearest")
    case("gradients", x, "", (np.hypot(dx, dy), dx, dy))
    x = pixels(7, 9, 3)
    for kernel, across in (("scharr", [3, 10, 3]), ("central", [0, 0.5, 0])):
        weights = np.outer(across, [-1, 0, 1])
        dx, dy = (ndimage.correlate(x.astype(float), w[..., None], mode="wrap") for w in (weights, weights.T))
        case("gradients", x, f"kernel={kernel},edge=wrap", (np.hypot(dx, dy), dx, dy))


def sample(x, columns, rows, edge="constant", fill=0, order=1):
    planes = [
        ndimage.map_coordinates(plane, [rows, columns], float, order, GRID_EDGES[edge], fill)
        for plane in np.moveaxis(x, 2, 0)
    ]
    return np.stack(planes, 2)


def warped(x, matrix, height, width, inverse=False, **options):
    matrix = np.vstack([matrix, [0, 0, 1]])[:3]
    rows, columns = np.mgrid[:height, :width]
    points = np.tensordot(matrix if inverse else np.linalg.inv(matrix), [columns, rows, rows * 0 + 1], 1)
    return sample(x, points[0] / points[2], points[1] / points[2], **options)


def similarity(source, target):
    """The least squares solution of the linear system in the four unknowns."""
    x, y = source.T
    system = np.vstack([np.stack([x, -y, x * 0 + 1, x * 0], 1), np.stack([y, x, x * 0, x * 0 + 1], 1)])
    a, b, right, down = np.linalg.lstsq(system, target.T.ravel(), rcond=None)[0]
    return [[a, -b, right], [b, a, down]]


def warps():
    x = floats(9, 11, 3)
    matrices = exact(
        [[[0.9, -0.4, 3], [0.3, 1.2, -2]], [[-1.5, 0, 14], [0.1, 0.5, 1]], [[1, 0, 400], [0, 1, 0]]]
    )
    for edge in EDGES:
        want = warped(x, matrices[0], 7, 13, edge=edge, fill=0.5)
        case("warp_affine", x, ("{},7,13,fill=0.5,edge=" + edge, matrices[0]), want)
    want = np.stack([warped(x, matrix, 9, 11) for matrix in matrices])
    case("warp_affine", x, ("{}", matrices), want)
    case("warp_affine", np.moveaxis(x, 2, 0)[None], ("{}", matrices), np.moveaxis(want, 3, 1))
    own = floats(3, 9, 11, 3)
    want = np.stack([warped(*pair, 9, 11, inverse=True) for pair in zip(own, matrices, strict=True)])
    case("warp_affine", own, ("{},inverse,layout=nhwc", matrices), want)
    labels = pixels(9, 11, 1)
    want = to_bytes(warped(labels, matrices[0], 9, 11, order=0))
    case("warp_affine", labels[..., 0], ("{},mode=nearest", matrices[0]), want[..., 0], 0)
    unsound = np.array([np.zeros((2, 3)), [[1, 2, 0], [2, 4, 0]], np.full((2, 3), np.nan)])
    case("warp_affine", x, ("{},fill=3,edge=clamp", unsound), np.full((3, 9, 11, 3), 3.0), 0)
    case("warp_affine", x, ("{}", np.zeros((0, 2, 3))), np.zeros((0, 9, 11, 3)), marks="idle")
    matrix = exact([[1.1, 0.2, -1], [0.1, 0.9, 1], [0.02, -0.01, 1]])
    case("warp_perspective", x, ("{},11,9", matrix), warped(x, matrix, 11, 9))
    case("warp_perspective", x, ("{},inverse", matrix), warped(x, matrix, 9, 11, inverse=True))
    for scale in 2.0**-60, 2.0**60:
        case("warp_perspective", x, ("{}", matrix * scale), warped(x, matrix, 9, 11), marks="float32")

    def turned(degrees):
        return ndimage.rotate(x, degrees, reshape=False, order=1, mode="grid-constant")

    case("rotate", x, "30", turned(30))
    case("rotate", x, "90,11,9", np.rot90(x), 0)
    case("rotate", x, ("{}", np.array([-45.0, 200])), np.stack([turned(-45), turned(200)]), marks="float32")
    boxes = exact([[1, 2, 6.5, 7], [-4, -3, 5, 20], [30, 30, 40, 40], [4, 4, 4, 4]])
    rows, columns = np.mgrid[:5, :3] + 0.5
    want = [
        sample(x, x1 + columns / 3 * (x2 - x1) - 0.5, y1 + rows / 5 * (y2 - y1) - 0.5)
        for x1, y1, x2, y2 in boxes
    ]
    case("crop_and_resize", x, ("{},5,3", boxes), np.stack(want))
    case("crop_and_resize", x, ("{},4,3", np.array([2, 1, 5, 5], np.int32)), x[1:5, 2:5])

    source, target = floats(3, 5, 2, high=500), floats(5, 2, high=112)
    case(
        "fit_similarity", source, ("{}", target), np.array([similarity(points, target) for points in source])
    )
    want = np.hstack([np.zeros((2, 2)), target.mean(0)[:, None]])
    case("fit_similarity", np.full((5, 2), 333.0), ("{}", target), want)

    plane = floats(23, 17)
    for size in ((9, 7), (51, 40), (11, 30)):
        want = np.asarray(Image.fromarray(plane.astype(np.float32)).resize(size[::-1], Image.LANCZOS))
        case("resize", plane, f"{size[0]},{size[1]},mode=lanczos,antialias,exclude_outside", want)
    grids = floats(2, 3, 5, 2, low=-1.2, high=1.2)
    want = [sample(x, (grid[..., 0] + 1) * 5.5 - 0.5, (grid[..., 1] + 1) * 4.5 - 0.5) for grid in grids]
    case("grid_sample", np.moveaxis(x, 2, 0)[None], ("{}", grids), np.moveaxis(np.stack(want), 3, 1))


def colours():
    x, curves = floats(5, 7, 4, low=-0.2, high=1.2), floats(9, 3)
    knots = np.linspace(0, 1, 9)
    want = np.stack([np.interp(x[..., c], knots, curves[:, c]) for c in range(3)] + [x[..., 3]], 2)
    case("apply_lut", x, ("{}", curves), want)
    case("apply_lut", np.moveaxis(x, 2, 0), ("{},channel_axis=0", curves), np.moveaxis(want, 2, 0))
    case("apply_lut", np.array([np.nan, np.inf, 0.5]), ("{}", knots), np.array([np.nan, 1, 0.5]))
    table = pixels(256)
    case("apply_lut", np.arange(256, dtype=np.uint8), ("{}", table), table / 255)
    cube = floats(3, 4, 5, 3)
    lookup = interpolate.RegularGridInterpolator([np.linspace(0, 1, n) for n in cube.shape[:3]], cube)
    case("apply_lut_3d", x, ("{}", cube), np.concatenate([lookup(x[..., 2::-1].clip(0, 1)), x[..., 3:]], 2))

    # Matplotlib's colours at the ends and in the middle.
    viridis = np.array([[68, 1, 84], [33, 145, 140], [253, 231, 37], [253, 231, 37]]) / 255
    case("colour_map", np.array([2.0, 3, 4, 9]), "low=2,high=4", viridis, 2 / 255)
    turbo = np.array([[[48, 18, 59], [164, 252, 60], [122, 4, 3]]]) / 255
    case("colour_map", np.array([[[10], [20], [30]]], np.uint8), "turbo,stretch", turbo, 2 / 255)

    a, b, t = floats(3, 5), floats(5), floats(3, 1)
    case("mix", a, ("{},{}", b, t), a + (b - a) * t)
    case(
        "mix",
        np.array([1, np.nan]),
        ("{},{}", np.array([np.inf, 2]), np.array([0.0, 1])),
        np.array([1.0, 2]),
        0,
    )
    top, bottom = pixels(5, 7, 4), pixels(5, 7, 4)
    top[0, :, 3], top[1, :, 3] = 0, 255
    want = np.asarray(Image.alpha_composite(Image.fromarray(bottom), Image.fromarray(top))) / 255
    case("composite", top, ("{}", bottom), want, 1 / 255)
    mask = pixels(5, 7)
    for picture in pixels(5, 7, 3), pixels(5, 7):
        cut = Image.fromarray(picture).convert("RGB")
        cut.putalpha(Image.fromarray(mask))
        case("with_alpha", picture.reshape(5, 7, -1), ("{}", mask), np.asarray(cut) / 255)
    top, mask = floats(2, 5, 7, 4), floats(5, 7, 1)
    case("with_alpha", top, ("{}", mask), np.concatenate([top[..., :3], top[..., 3:] * mask], -1))
    top, colour = floats(5, 7, 4), floats(3)
    case("composite", top, ("{}", colour), top[..., :3] * top[..., 3:] + colour * (1 - top[..., 3:]))
    case("composite", top, ("{},premultiplied", x), top + x * (1 - top[..., 3:]))


def overlaps(a, b):
    sides = np.minimum(a[:, None, 2:], b[:, 2:]) - np.maximum(a[:, None, :2], b[:, :2])
    shared = sides.clip(0).prod(2)
    union = (a[:, 2:] - a[:, :2]).prod(1)[:, None] + (b[:, 2:] - b[:, :2]).prod(1) - shared
    return np.divide(shared, union, np.zeros_like(shared), where=shared > 0)


def greedy(boxes, scores, classes, threshold, iou):
    kept = []
    for i in np.argsort(-scores, kind="stable"):
        rivals = [k for k in kept if classes[k] == classes[i]]
        if scores[i] > threshold and not (overlaps(boxes[[i]], boxes[rivals]) > iou).any():
            kept.append(i)
    return ints(kept)


def random_boxes(count, side):
    corners = rng.integers(-5, side, (count, 2))
    return np.hstack([corners, corners + rng.integers(0, 20, (count, 2))]).astype(float)


def detection():
    boxes = random_boxes(7, 20)
    size = boxes[:, 2:] - boxes[:, :2]
    forms = {
        "corners": boxes,
        "corner_size": np.hstack([boxes[:, :2], size]),
        "centre_size": np.hstack([boxes[:, :2] + size / 2, size]),
    }
    for source, target in itertools.permutations(forms, 2):
        case("convert_boxes", forms[source], f"{source},{target}", forms[target], 0)
    others = np.stack([random_boxes(5, 20), boxes[:5]])
    case("box_iou", boxes, ("{}", others), np.stack([overlaps(boxes, each) for each in others]))

    # Few scores make many ties. No overlap of whole numbers lies within rounding of this threshold.
    iou = 1351 / 4096
    for count, classes, threshold, capacity, flag in (
        (37, 1, 0.25, 40, ""),
        (1301, 3, 0.25, 900, ""),
        (1301, 3, 0.75, 5, ",across_classes"),
        (513, 1, 2, 3, ""),
        (0, 2, 0.5, 3, ""),
    ):  # fmt: skip
        boxes, scores = random_boxes(count, 90), rng.integers(0, 17, (count, classes)) / 16
        scores[5:6] = np.nan
        label = ints(np.nan_to_num(scores, nan=-1).argmax(1))
        best = scores[np.arange(count), label]
        kept = greedy(boxes, best, label * (not flag), threshold, iou)
        rows = [values[kept[:capacity]] for values in (boxes, best, label, ints(range(count)))]
        want = [np.pad(r, [(0, capacity - len(r))] + [(0, 0)] * (r.ndim - 1)) for r in rows]
        arguments = f"{{}},threshold={threshold},iou={iou},capacity={capacity}{flag}"
        case(
            "select_detections",
            boxes,
            (arguments, scores if classes > 1 else scores[:, 0]),
            (*want, ints(len(kept))),
            0,
            "gpu",
        )
    boxes, scores = random_boxes(700, 200), floats(3, 700)
    for most in (700, 450, 2):
        kept = [[0, c, i] for c in range(3) for i in greedy(boxes, scores[c], [0] * 700, -1, iou)[:most]]
        want = ints(kept + [[0, 0, 0]] * (3 * most - len(kept))), ints(len(kept))
        case(
            "non_max_suppression",
            boxes[None],
            (f"{{}},iou={iou},max_per_class={most}", scores[None]),
            want,
            0,
            "gpu",
        )

    picture, paints = pixels(13, 17, 4), pixels(4, 3)
    boxes = ints([[2, 1, 9, 8], [6, -4, 30, 6], [40, 40, 50, 50], [0, 0, 17, 13]])
    want = picture.copy()
    for (x1, y1, x2, y2), paint in zip(boxes[2::-1], paints[2::-1], strict=True):
        outline = np.zeros((70, 70), bool)
        outline[10 + y1 : 10 + y2, 10 + x1 : 10 + x2] = True
        outline &= ~ndimage.binary_erosion(outline, np.ones((5, 5)))
        want[outline[10:23, 10:27]] = [*paint, 255]
    case("draw_boxes", picture, ("{},count={},colours={}", boxes, ints(3), paints), want, 0)
    case("draw_boxes", picture, ("{},count={}", boxes, ints(0)), picture, 0)
    picture, points = floats(13, 17, 3), exact([[[3, 4], [16.5, 0]], [[9, 9], [np.nan, 2]]])
    rows, columns = np.mgrid[:13, :17]
    want = picture.copy()
    for x, y in points.reshape(-1, 2):
        want[np.hypot(columns - x, rows - y) <= 2.25] = [0, 1, 0]
    case("draw_points", picture, ("{},size=2.25,count={}", points, ints(9)), want, 0)


def sorting_and_counting():
    x = rng.integers(-3, 4, (3, 37)).astype(float)
    x[0, 5], x[1, 7] = np.nan, -np.inf
    case("sort", x, "", np.sort(x), 0)
    case("argsort", x, "0", ints(np.argsort(x, 0, kind="stable")), 0)
    case("argsort", x[1:], "descending", ints(np.argsort(-x[1:], kind="stable")), 0)
    wide = rng.integers(-(2**40), 2**40, 1001)
    case("sort", wide, "descending", np.sort(wide)[::-1], 0, "gpu")
    long = exact(rng.integers(-999, 999, (2, 9001)))
    long[0, ::7] = np.nan
    case("sort", long, "", np.sort(long), 0, "gpu")
    case("argsort", exact([0, -0.0, -1, 0, -0.0, 1]), "", ints([2, 0, 1, 3, 4, 5]), 0)
    case("sort", ints([[7], [-(2**31)]]), "", ints([[7], [-(2**31)]]), 0)
    # Parts of these products overflow, though the whole does not.
    case("cumprod", exact(np.arange(1000)), "0", np.zeros(1000), 0, "gpu")
    case("prod", exact(np.arange(1000)), "", np.zeros(()), 0, "gpu")
    swings = np.ones(2000)
    swings[:9], swings[1600:1611] = 2.0**-13, -(2.0**12)
    case("prod", swings, "", np.prod(swings), 0, "gpu")
    case("cumprod", swings, "0", np.cumprod(swings), 0, "gpu float32")
    case("sort", np.zeros((2, 0)), "", np.zeros((2, 0)), 0, "idle")
    for side, flag in (("left", ""), ("right", ",right")):
        case(
            "searchsorted", np.sort(x[0]), ("{}" + flag, x), ints(np.searchsorted(np.sort(x[0]), x, side)), 0
        )
    case("searchsorted", np.zeros(0), ("{}", x), np.zeros(x.shape, np.int32), 0)

    indices = ints(rng.integers(-2, 12, (41, 123)))
    counts = (indices >= 0) & (indices < 9)
    weights = rng.integers(-2, 3, indices.shape) / 4
    case("bincount", indices, "9", ints(np.bincount(indices[counts])), 0, "gpu")
    case(
        "bincount",
        indices,
        ("9,weights={}", weights),
        np.bincount(indices[counts], weights[counts]),
        0,
        "gpu",
    )
    case("bincount", np.array([1, 2**32 + 1, 1, 4]), "5", ints([0, 2, 0, 0, 1]), 0)
    case("bincount", ints([]), "3", ints([0, 0, 0]), 0)
    x = pixels(31, 43, 3)
    want = [np.histogram(x[..., c], 51, (0, 255))[0] for c in range(3)]
    case("histogram", x, "51,0,255,channel_axis=2", ints(want), 0, "gpu")
    case("histogram", x, "4", ints(np.histogram(x, 4, (0, 255))[0]), 0, "gpu")
    x = np.concatenate([floats(99, low=-0.5, high=1.5), [0, 1, 0.25, np.nan, np.inf]])
    case("histogram", x, "8", ints(np.histogram(x[:-2], 8, (0, 1))[0]), 0)
    x = floats(99, low=-1) * 2.0**127
    case("histogram", x, "7,-3e38,3e38", ints(np.histogram(x, 7, (-3e38, 3e38))[0]), 0, "float32")

    x = floats(3, 301, low=0.9, high=1.1)
    case("cumprod", x, "1", np.cumprod(x, 1), marks="gpu float32")
    x = ints([[1, -2, 3], [4, 0, 5]])
    case("cumprod", x, "1,reverse", ints(np.cumprod(x[:, ::-1], 1)[:, ::-1]), 0)
    case("cumprod", x, "0,exclusive", ints([[1, 1, 1], x[0]]), 0)
    x = floats(3, 5, 7)
    case("roll", x, "-9", np.roll(x, -9, -1), 0)
    case("roll", x, "2,1", np.roll(x, 2, 1), 0)

    # Quarters add up exactly in any order.
    base, indices = rng.integers(0, 9, (5, 7)) / 4, ints(rng.integers(-9, 9, (5, 301)))
    updates = rng.integers(-4, 5, indices.shape) / 4
    updates[1, 1], indices[1, 1] = np.nan, 2
    want, lands = base.copy(), (indices >= -7) & (indices < 7)
    np.add.at(want, (np.nonzero(lands)[0], indices[lands]), updates[lands])
    case("scatter_elements", base, ("{},{},axis=1,mode=add_in_any_order", indices, updates), want, 0)
    want, places = np.zeros((33, 65, 3)), ints(rng.integers(0, 33, (4001, 2)) * [1, 2])
    updates = rng.integers(0, 5, (4001, 3)) / 4
    np.add.at(want, tuple(places.T), updates)
    case("scatter_nd", want * 0, ("{},{},mode=add_in_any_order", places, updates), want, 0, "gpu")


def complex_ops():
    a, b = (
        floats(*shape, low=-2, high=2) + 1j * floats(*shape, low=-2, high=2) for shape in ((3, 5), (5, 7))
    )
    case("exp", a, "", np.exp(a))
    case("sum", a, "1", a.sum(1))
    case("mean", a, "", a.mean())
    case("cumsum", a, "0", a.cumsum(0))
    for first, second in ((a, b), (a.real, b), (a, b.real)):
        case("matmul", first, ("{}", second), first @ second)


for family in (box_filters, other_filters, warps, colours, detection, sorting_and_counting, complex_ops):
    family()
with open("cases.txt", "w") as file:
    file.write("\n".join(lines))
