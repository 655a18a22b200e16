#include "rbm/tiles.hpp"

namespace boltz {

// Tiles have at most 128 units, and the start of a group that a cut would split. Their number suits
// a few threads.
std::vector<int> cut_tiles(const Block& block) {
  const int n_tiles = std::min(ceil_div(block.size, 4 * 128) * 4, ceil_div(block.size, 32));
  std::vector<int> starts = {0};
  for (int k = 1; k < n_tiles; ++k) {
    const int cut =
        block.site(part_of(ceil_div(block.size, kPadding), k, n_tiles).begin * kPadding).begin;
    if (cut > starts.back()) starts.push_back(cut);
  }
  starts.push_back(block.size);
  return starts;
}

void Tile::read_biases(const Block& block, Range units) {
  units_ = units;
  size_ = padded(units.size());
  width_ = block.width();
  biases_.resize(3, size_);
  const auto copy = [&](int row, const float* values, float padding) {
    for (int k = 0; k < size_; ++k)
      biases_[row][k] = k >= units.size() ? padding : values ? values[units.begin + k] : 0;
  };
  copy(kBias, block.bias, kNever);
  copy(kDriftShare, block.drift_shares, 0);
  copy(kBaseBias, block.base_bias, kNever);
}

void Tile::read(const Block& block, Range units) {
  read_biases(block, units);
  quantum_ = 0;
  exact_.resize(int64_t(ceil_div(size_, kSlice)) * width_, kSlice);
  for (int k = 0; k < size_; k += kLanes) {
    float* out = exact_[int64_t(k / kSlice) * width_] + k % kSlice;
    const float* rows[kLanes];
    for (int m = 0; m < kLanes; ++m)
      rows[m] = block.weights[std::min(units.begin + k + m, units.end - 1)];
    for (int j = 0, width = width_; j < width; j += kLanes) {
      Floats square[kLanes];
      for (int m = 0; m < kLanes; ++m) square[m] = load(rows[m] + j);
      transpose(square);
      for (int m = 0; m < kLanes; ++m, out += kSlice) store(out, square[m]);
    }
  }
}

void Tile::read(const Block& block, Range units, const RoundedRows& rounded) {
  read_biases(block, units);
  quantum_ = rounded.quantum();
  run_ = kMostShort / rounded.peak();
  rounded_.resize(int64_t(ceil_div(size_, kShortSlice)) * width_, kShortSlice);
  for (int k = 0; k < size_; k += kPadding) {
    Shorts* out = rounded_[int64_t(k / kShortSlice) * width_] + k % kShortSlice / kPadding;
    const Shorts* rows[kPadding];
    for (int m = 0; m < kPadding; ++m) rows[m] = rounded.rows()[std::min(k + m, units.size() - 1)];
    for (int v = 0, n = width_ / kPadding; v < n; ++v) {
#pragma GCC unroll 2
      for (int half = 0; half < 2; ++half) {
        Floats square[kLanes];  // words that each hold two units' weights to one hidden unit
        for (int m = 0; m < kLanes; ++m) {
          const Words a = Words(rows[m][v]), b = Words(rows[m + kLanes][v]);
          square[m] = Floats(half ? join_halves(a >> 16, b) : join_halves(a, b << 16));
        }
        transpose(square);
        for (int m = 0; m < kLanes; ++m, out += kShortSlice / kPadding) *out = Shorts(square[m]);
      }
    }
  }
}

// What Condition::input does for one unit.
void Tile::compute(Condition condition, const HiddenLists& lists, Range rows) {
  const int size = size_;
  const float *bias = biases_[kBias], *shares = biases_[kDriftShare], *base = biases_[kBaseBias];
  inputs_.resize(rows.size(), size);
  for (int r = rows.begin; r < rows.end; ++r) {
    const float drift = condition.drift ? condition.drift[r] : 0;
    float* row = inputs_[r - rows.begin];
    for (int k = 0; k < size; k += kLanes)
      store(row + k, load(bias + k) + drift * load(shares + k));
  }
  quantum_ ? add_rounded(lists, rows) : add_exact(condition.hidden, lists, rows);
  for (int r = rows.begin; r < rows.end && !condition.betas.empty(); ++r) {
    const float beta = condition.betas[r];
    float* row = inputs_[r - rows.begin];
    for (int k = 0; k < size; k += kLanes)
      store(row + k, beta * load(row + k) + (1 - beta) * load(base + k));
  }
}

void Tile::add_exact(const Hidden& hidden, const HiddenLists& lists, Range rows) {
  for (int k = 0; k < size_; k += kSlice) {
    const int n = std::min(kSlice, size_ - k) / kLanes;
    for (int band = 0; band < lists.n_bands(); ++band) {
      const float* weights = exact_[int64_t(k / kSlice) * width_ + lists.first_unit(band)];
      for (int r = rows.begin; r < rows.end; ++r) {
        float* out = inputs_[r - rows.begin] + k;
        const auto term = [weights, h = hidden.values[r] + lists.first_unit(band)](int j, int) {
          return [value = h[j], row = weights + j * kSlice](int v) {
            return value * load(row + v * kLanes);
          };
        };
        sum_entries(
            lists(band, r), n, [out](int v) { return load(out + v * kLanes); }, term,
            [out](int v, Floats total) { store(out + v * kLanes, total); });
      }
    }
  }
}

// A run of weights is added in 16 bits, and the runs of up to 256 bands in 32.
void Tile::add_rounded(const HiddenLists& lists, Range rows) {
  constexpr int kBands = 256, kVectors = kShortSlice / kPadding;
  totals_.resize(size_t(rows.size()) * 2 * kVectors);  // all zero between uses
  for (int k = 0; k < size_; k += kShortSlice) {
    const int n = std::min(kShortSlice, size_ - k) / kPadding;
    for (int band = 0; band < lists.n_bands(); ++band) {
      const Shorts* weights = rounded_[int64_t(k / kShortSlice) * width_ + lists.first_unit(band)];
      const auto term = [weights](int j, int) {
        return [row = weights + j * kVectors](int v) { return row[v]; };
      };
      const bool is_last = band + 1 == lists.n_bands() || (band + 1) % kBands == 0;
      Ints* totals = totals_.data();
      for (int r = rows.begin; r < rows.end; ++r, totals += 2 * kVectors) {
        for_each_run(lists(band, r), run_,
                     [&](std::span<const uint8_t> run) __attribute__((always_inline)) {
                       sum_entries(run, n, from_no_shorts, term, [totals](int v, Shorts sums) {
                         totals[2 * v] += first_half(sums);
                         totals[2 * v + 1] += second_half(sums);
                       });
                     });
        if (!is_last) continue;
        const auto add = add_to(inputs_[r - rows.begin] + k);
        for (int v = 0; v < 2 * n; ++v)
          add(v * kLanes, quantum_ * to_floats(std::exchange(totals[v], Ints{})));
      }
    }
  }
}

}  // namespace boltz
