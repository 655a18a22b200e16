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
