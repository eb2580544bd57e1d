//! A checked front for the `gemm` crate's matrix product.

use ndarray::{ArrayView2, ArrayViewMut2, NdFloat};

/// Sets `out` to `left · right`, or adds that to it, on the calling thread.
pub fn multiply<T: NdFloat>(out: ArrayViewMut2<T>, left: ArrayView2<T>, right: ArrayView2<T>, add: bool) {
    scaled_product(out, T::one(), left, right, add);
}

/// Takes `left · right` from `out`.
pub fn subtract_product(out: ArrayViewMut2<f64>, left: ArrayView2<f64>, right: ArrayView2<f64>) {
    scaled_product(out, -1.0, left, right, true);
}

fn scaled_product<T: NdFloat>(
    mut out: ArrayViewMut2<T>,
    factor: T,
    left: ArrayView2<T>,
    right: ArrayView2<T>,
    add: bool,
) {
    let (rows, inner) = left.dim();
    assert_eq!((right.nrows(), out.dim()), (inner, (rows, right.ncols())));
    let (out_strides, l, r) = ([out.strides()[0], out.strides()[1]], left.strides(), right.strides());
    // SAFETY: each pointer comes with the shape and strides of its own view, the shapes agree, and `out`
    // is borrowed exclusively.
    unsafe {
        gemm::gemm(
            rows,
            right.ncols(),
            inner,
            out.as_mut_ptr(),
            out_strides[1],
            out_strides[0],
            add,
            left.as_ptr(),
            l[1],
            l[0],
            right.as_ptr(),
            r[1],
            r[0],
            T::one(),
            factor,
            false,
            false,
            false,
            gemm::Parallelism::None,
        );
    }
}
