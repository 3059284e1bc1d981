"""A sparse matrix on any device, with the products that EM, NMF and the linear models need."""

import warnings
from functools import cached_property

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.nn.functional import embedding_bag

from ntma.network.hardware import CPU, send


class SparseMatrix:
    """Products go through `embedding_bag`, which is two to three times as fast as a sparse `mm`."""

    def __init__(self, matrix: sparse.csr_matrix, device: torch.device = CPU) -> None:
        self.matrix, self.device, self.shape = matrix, device, matrix.shape
        self.offsets = send(matrix.indptr.astype(np.int32, copy=False), device)
        self.columns = send(matrix.indices.astype(np.int32, copy=False), device)
        self.values = send(matrix.data.astype(np.float32, copy=False), device)

    @cached_property
    def T(self) -> "SparseMatrix":
        return SparseMatrix(self.matrix.T.tocsr(), self.device)

    def __matmul__(self, dense: Tensor) -> Tensor:
        return self.times(dense, self.values)

    def times(self, dense: Tensor, values: Tensor) -> Tensor:
        """The product when the stored entries are replaced by `values`."""
        table = dense.contiguous()
        return embedding_bag(
            self.columns, table, self.offsets, mode="sum", per_sample_weights=values, include_last_offset=True
        )

    def transposed_times(self, dense: Tensor, values: Tensor) -> Tensor:
        return self.T.times(dense, values.index_select(0, self._transposed_order))

    def row_sums(self, values: Tensor) -> Tensor:
        return values.new_zeros(self.shape[0]).index_add(0, self._rows, values)

    def products(self, left: Tensor, right: Tensor) -> Tensor:
        """`left[i] · right[j]` at each stored entry (i, j), kept above zero."""
        if torch.is_grad_enabled() and (left.requires_grad or right.requires_grad):
            products = (left.index_select(0, self._rows) * right.index_select(0, self.columns)).sum(1)
        else:  # without a copy of both rows for every entry
            left, right = left.detach().contiguous(), right.detach().contiguous()
            products = torch.sparse.sampled_addmm(self._pattern, left, right.T, beta=0.0).values()
        return products.clamp(min=1e-30)

    @cached_property
    def _rows(self) -> Tensor:
        return send(np.repeat(np.arange(self.shape[0]), np.diff(self.matrix.indptr)), self.device)

    @cached_property
    def _pattern(self) -> Tensor:
        with warnings.catch_warnings(action="ignore"):  # torch calls its CSR layout a beta
            return torch.sparse_csr_tensor(
                self.offsets,
                self.columns,
                self.values,
                self.shape,
                device=self.device,
                check_invariants=False,
            )

    @cached_property
    def _transposed_order(self) -> Tensor:
        places = np.arange(self.matrix.nnz, dtype=np.int32)
        numbered = sparse.csr_matrix((places, self.matrix.indices, self.matrix.indptr), self.shape)
        return torch.as_tensor(numbered.T.tocsr().data, device=self.device)


def truncated_svd(
    matrix: SparseMatrix, rank: int, seed: int, rounds: int = 3
) -> tuple[Tensor, Tensor, Tensor]:
    """U, S and V by subspace iteration, with zeros past the matrix's own rank."""
    sketch = np.random.default_rng(seed).standard_normal((matrix.shape[1], rank + 10), dtype=np.float32)
    basis = torch.as_tensor(sketch, device=matrix.device)
    for _ in range(rounds):
        basis = torch.linalg.qr(matrix.T @ (matrix @ basis)).Q
    left, sizes, turn = torch.linalg.svd(matrix @ basis, full_matrices=False)
    parts = (left, sizes, basis @ turn.T)
    left, sizes, right = (torch.nn.functional.pad(part, (0, rank - len(sizes))) for part in parts)
    return left, sizes, right
