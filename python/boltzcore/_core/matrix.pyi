from typing import overload

import numpy as np

class Matrix:
    n_rows: int
    n_columns: int
    @overload
    def __init__(self, values: np.ndarray, /) -> None: ...
    @overload
    def __init__(
        self,
        data: np.ndarray,
        indices: np.ndarray,
        indptr: np.ndarray,
        n_rows: int,
        n_columns: int,
        /,
    ) -> None: ...
    def row_range(self, begin: int, end: int, /) -> Matrix: ...
    def column_range(self, begin: int, end: int, /) -> Matrix: ...
