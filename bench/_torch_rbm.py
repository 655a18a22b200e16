"""The peer to beat: a tight dense PCD-1 in PyTorch."""

import numpy as np
import torch


def fit(X, n_hidden, batch_size, n_epochs, rate=0.05, device="cpu"):
    """Train on a dense float32 array. Returns the components and both intercepts."""
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    X = torch.from_numpy(X).to(device)
    W = 0.01 * torch.randn(X.shape[1], n_hidden, device=device)
    b = torch.logit((X.sum(0) + 0.5) / (len(X) + 1))
    c = torch.zeros(n_hidden, device=device)
    # The data and the chains share each buffer, so that one product makes the whole update.
    V = torch.empty(2 * batch_size, X.shape[1], device=device)
    H = torch.empty(2 * batch_size, n_hidden, device=device)
    data, dreams = V[:batch_size], V[batch_size:]
    signs = torch.ones(2 * batch_size, device=device)
    signs[batch_size:] = -1
    chains, noise, step = (
        torch.zeros_like(H[batch_size:]),
        torch.empty_like(data),
        rate / batch_size,
    )
    for _ in range(n_epochs):
        order = torch.randperm(len(X), device=device)
        for rows in order[: len(X) - len(X) % batch_size].split(batch_size):
            torch.index_select(X, 0, rows, out=data)
            torch.addmm(b, chains, W.T, out=dreams).sigmoid_().gt_(noise.uniform_())
            torch.addmm(c, V, W, out=H).sigmoid_()
            chains.uniform_().lt_(H[batch_size:])
            H[batch_size:].neg_()
            W.addmm_(V.T, H, alpha=step)
            b.addmv_(V.T, signs, alpha=step)
            c.add_(H.sum(0), alpha=step)
    return tuple(np.asarray(parameter.cpu()) for parameter in (W.T, b, c))
