"""Linear algebra."""

import numpy as np
from drawing import Call, draws

REALS = ("float32", "float64")
CONDITIONED = "finite, well-conditioned matrices: for others the result depends on the LAPACK"


def batch(r):
    return r.ints(r.int(0, 2), 1, 3)


def side(r):
    return r.int(1, r.pick(4, 4, 20))


def factor(r):
    return r.maybe(r.pick(r.float(-2, 2), r.float(-2, 2), 1, 0))


def swapped(matrices):
    return np.swapaxes(matrices, -1, -2)


def orthogonal(r, leading, n):
    return np.linalg.qr(r.state.normal(size=(*leading, n, n)))[0]


def conditioned(r, leading, n):
    return orthogonal(r, leading, n) * r.state.uniform(0.5, 2, n) @ orthogonal(r, leading, n)


def with_rubbish(r, matrices, lower, dtype):
    """Fills the triangle that must not be read."""
    n = matrices.shape[-1]
    read = np.tri(n, dtype=bool) if lower in (None, True) else np.tri(n, dtype=bool).T
    return np.where(read, matrices, r.array(matrices.shape, special=0.5)).astype(dtype)


def triangular(r, leading, n, lower, dtype):
    diagonal = r.state.uniform(1, 2, n) * r.state.choice((-1, 1), n)
    matrices = r.state.uniform(-1, 1, (*leading, n, n)) / n**0.5 * (1 - np.eye(n))
    return with_rubbish(r, matrices + np.diag(diagonal), lower, dtype)


@draws("_linalg_gemm", "_linalg_gemm2")
def gemm(r, op):
    dtype, leading = r.dtype(REALS), batch(r)
    m, k, n, rank = side(r), side(r), side(r), len(leading) + 2
    axis = r.maybe(r.int(0, rank - 2) - rank * r.flag())
    flips = r.maybe(r.flag()), r.maybe(r.flag())

    def operand(rows, columns, flip=False):
        matrices = r.array((*leading, *((columns, rows) if flip else (rows, columns))), dtype)
        return np.moveaxis(matrices, -2, -2 if axis is None else axis).copy()

    inputs = [operand(m, k, flips[0]), operand(k, n, flips[1])]
    attrs = {"transpose_a": flips[0], "transpose_b": flips[1], "alpha": factor(r), "axis": axis}
    if op == "_linalg_gemm2":
        return Call(op, *inputs, **attrs)
    return Call(op, *inputs, operand(m, n), beta=factor(r), **attrs)


@draws("_linalg_syrk")
def syrk(r, op):
    a = r.array((*batch(r), side(r), side(r)), r.dtype(REALS))
    return Call(op, a, transpose=r.maybe(r.flag()), alpha=factor(r))


@draws("_linalg_trmm", "_linalg_trsm", exception=CONDITIONED)
def triangular_system(r, op):
    dtype, leading, n, m = r.dtype(REALS), batch(r), side(r), side(r)
    lower, right = r.maybe(r.flag()), r.maybe(r.flag())
    a = triangular(r, leading, n, lower, dtype)
    b = r.finite((*leading, *((m, n) if right else (n, m))), dtype)
    return Call(
        op, a, b, lower=lower, rightside=right, transpose=r.maybe(r.flag()), alpha=factor(r)
    )


@draws("_linalg_extractdiag", "_linalg_extracttrian", "_linalg_makediag", "_linalg_maketrian")
def part(r, op):
    n, is_triangle = side(r), op.endswith("trian")
    shape = (n, n) if "extract" in op else (n * (n + 1) // 2 if is_triangle else n,)
    return Call(
        op,
        r.array((*batch(r), *shape), r.dtype(REALS)),
        offset=r.maybe(r.int(-3, 3)),
        lower=r.maybe(r.flag()) if is_triangle else None,
    )


@draws("_linalg_sumlogdiag")
def sumlogdiag(r, op):
    n, r.numpy_shapes = side(r), r.chance(0.2)
    return Call(op, r.array((*batch(r), n, n), r.dtype(REALS), r.pick(1, 1, -1), 5))


@draws("_linalg_potrf", exception=CONDITIONED)
def cholesky(r, op):
    root, lower = conditioned(r, batch(r), side(r)), r.maybe(r.flag())
    return Call(op, with_rubbish(r, root @ swapped(root), lower, r.dtype(REALS)), lower=lower)


@draws("_linalg_potri", exception=CONDITIONED)
def cholesky_inverse(r, op):
    lower = r.maybe(r.flag())
    return Call(op, triangular(r, batch(r), side(r), lower, r.dtype(REALS)), lower=lower)


@draws("_linalg_inverse", "_linalg_det", "_linalg_slogdet", exception=CONDITIONED)
def lu(r, op):
    n, r.numpy_shapes = side(r), r.chance(0.2)
    a = conditioned(r, batch(r), n) * r.pick(3, 0.3)
    if r.chance(0.2):
        a = a * np.eye(n)[r.state.permutation(n)]
    if r.chance(0.15):
        a[..., r.int(0, n - 1), :] = 0
    return Call(op, a.astype(r.dtype(REALS)))


@draws("_linalg_gelqf", exception=CONDITIONED)
def lq(r, op):
    n = side(r)
    a = conditioned(r, batch(r), n)
    if r.chance(0.2):
        a = np.tril(a, -1) + np.diag(r.state.choice((-3, 3), n))
    return Call(op, a[..., : r.int(1, n), :].astype(r.dtype(REALS)))


@draws(
    "_linalg_syevd",
    exception="finite matrices whose eigenvalues lie apart: only then is there one answer",
)
def eigen(r, op):
    n = side(r)
    vectors = np.eye(n) if r.chance(0.15) else orthogonal(r, batch(r), n)
    values = r.state.permutation(n) - r.float(0, n) + r.state.uniform(0, 0.5, n)
    return Call(op, with_rubbish(r, vectors * values @ swapped(vectors), True, r.dtype(REALS)))
