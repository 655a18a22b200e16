// One thread's share of the hidden inputs. It is a sum of integers, so the shares add up to the
// same bits however the units were divided among the threads.
#pragma once

#include "rbm/rounded.hpp"

namespace boltz {

// Each row is summed in 16 bits, while a bound shows that it has room. If it runs out, the sum so
// far spills into doubles, which count exactly.
class PartialInputs {
 public:
  void reset(int n_rows, int width);

  // Adds value * the rounded weights of one slot to row r.
  void add(int r, const RoundedRows& rounded, int slot, float value) {
    const int peak = rounded.peak(slot), n = n_vectors_;
    if (room_[r] < peak) [[unlikely]]
      make_room(r, peak);
    room_[r] -= peak;
    const Shorts* w = rounded.rows()[slot];
    Shorts* sums = sums_[r];
    if (value == 1) {
#pragma GCC unroll 4
      for (int v = 0; v < n; ++v) sums[v] += w[v];
    } else {
      const Shorts factor = fraction(value);
#pragma GCC unroll 4
      for (int v = 0; v < n; ++v) sums[v] += times_fraction(w[v], factor);
    }
  }

  // The same for a list of units in each row from `first` on. Their slots start at `first_unit`. It
  // empties the lists.
  void add(int first, std::span<std::span<const Entry>> lists, bool are_ones,
           const RoundedRows& rounded, int first_unit);

  // Calls finish(j, floats) with the sum of row r over these shares.
  template <class Finish>
  static void total(std::span<const PartialInputs* const> shares, int r, int width, Finish finish) {
    const auto is_spilled = [r](const PartialInputs* share) { return !share->spilled_[r].empty(); };
    const bool any_spilled = std::ranges::any_of(shares, is_spilled);
    for (int j = 0; j < width; j += kPadding) {
      Ints halves[2] = {};
      for (const PartialInputs* share : shares) {
        const Shorts sums = share->sums_[r][j / kPadding];
        halves[0] += first_half(sums);
        halves[1] += second_half(sums);
      }
      finish(j, any_spilled ? with_spills(shares, r, j, halves[0]) : to_floats(halves[0]));
      finish(j + kLanes,
             any_spilled ? with_spills(shares, r, j + kLanes, halves[1]) : to_floats(halves[1]));
    }
  }

 private:
  void make_room(int r, int needed);
  static Floats with_spills(std::span<const PartialInputs* const> shares, int r, int j, Ints sums);

  int n_vectors_ = 0;
  ShortRows sums_;
  std::vector<int> room_;  // what each row's sums can surely take, of either sign
  std::vector<std::vector<double>> spilled_;
  std::vector<std::pair<Shorts*, std::span<const Entry>>> taken_;
};

}  // namespace boltz
