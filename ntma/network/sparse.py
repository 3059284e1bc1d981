"""A sparse matrix on any device, with the products that EM and the linear models need."""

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
        self.matrix = matrix
        self.device = device
        self.shape = matrix.shape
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
            left = left.detach().contiguous()
            right = right.detach().contiguous()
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
