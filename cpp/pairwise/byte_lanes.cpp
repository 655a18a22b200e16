// Lanes of 8 bits, for terms that are small multiples of one unit. A vector holds two spins.
//
// A flip then has one of a few probabilities p. It happens if a uniform u is below p, and the first
// byte of u settles that 255 times in 256. Only the other lanes draw the rest of u.
#include "core/shorts.hpp"
#include "pairwise/lanes.hpp"
#include "pairwise/sweep_order.hpp"

namespace boltz {
namespace {

constexpr int kMostByte = 127;

// Couples of spins that wait for none of each other, in the SweepOrder. A spin without a partner
// stands beside a blank. The spins' vectors lie in this order, followed by one of zeros and then by
// their negatives, so a coupling of k units is k offsets of vectors to add.
struct Couples {
  static constexpr int kRun = 4;  // offsets of each spin that are read together

  struct Couple {
    Bytes field;  // both, unless it is wide
    int n_runs;
    bool is_wide;  // whether an input may not fit in a byte
    int16_t fields[2];
  };

  double unit = 0;
  int8_t sign = 1;        // of all couplings, or +1 if they differ
  bool is_mixed = false;  // whether they do
  int most_input = 0;
  std::vector<int> place_of;  // each spin, among HalfBytes
  std::vector<Couple> couples;
  std::vector<uint32_t> offsets;  // in units of 8 bytes; those of a couple's two spins alternate
};

// The smallest term if the others are small multiples of it, or else 0.
double common_unit(const SpinGraph& graph) {
  double unit = INFINITY, total = 0;
  for (const auto& link : graph.links) unit = std::min(unit, std::abs(link.coupling));
  for (double h : graph.field) unit = h ? std::min(unit, std::abs(h)) : unit;
  if (!(unit > 0 && unit < 1e300)) return 0;
  // Each sweep fills a table with an entry for each unit of the largest input.
  const double most = std::clamp<double>(graph.links.size() / 8, kMostByte, kMostShort) + 0.5;
  const auto is_multiple = [unit](double term) { return std::rint(term / unit) * unit == term; };
  for (int i = 0; i < graph.size(); ++i) {
    if (!is_multiple(graph.field[i]) || !(graph.bound(i) < most * unit)) return 0;
    for (auto [j, coupling] : graph.links_of(i)) {
      if (std::abs(coupling) != unit && !is_multiple(coupling)) return 0;
      total += std::abs(coupling);
    }
  }
  return total <= 3 * unit * graph.links.size() ? unit : 0;  // or else products would be faster
}

Couples couples_of(const SpinGraph& graph, double unit) {
  constexpr uint32_t kStride = sizeof(HalfBytes) / 8;
  Couples layout{.unit = unit, .place_of = std::vector<int>(graph.size())};
  const auto is_negative = [](const SpinGraph::Link& link) { return link.coupling < 0; };
  const size_t n_negative = std::ranges::count_if(graph.links, is_negative);
  layout.is_mixed = n_negative > 0 && n_negative < graph.links.size();
  layout.sign = n_negative > 0 && !layout.is_mixed ? -1 : 1;

  const SweepOrder order(graph);
  std::vector<int> spins;  // by place; -1 is a blank
  for (int i : order.spins) {
    if (spins.size() % 2 && order.depths[spins.back()] != order.depths[i]) spins.push_back(-1);
    layout.place_of[i] = int(spins.size());
    spins.push_back(i);
  }
  if (spins.size() % 2) spins.push_back(-1);

  const uint32_t zeros = spins.size() * kStride, negatives = zeros + 2 * kStride;
  layout.offsets.reserve(graph.links.size() + spins.size() * Couples::kRun);
  std::vector<uint32_t> offsets[2];
  for (size_t place = 0; place < spins.size(); place += 2) {
    Couples::Couple couple{};
    for (int half : {0, 1}) {
      offsets[half].clear();
      const int i = spins[place + half];
      if (i < 0) continue;
      for (auto [j, coupling] : graph.links_of(i)) {
        const uint32_t offset =
            layout.place_of[j] * kStride + (coupling * layout.sign < 0) * negatives;
        for (double left = std::abs(coupling); left > unit / 2; left -= unit) {
          offsets[half].push_back(offset);
        }
      }
      couple.fields[half] = int16_t(std::rint(graph.field[i] / unit) * layout.sign);
      const int bound = int(offsets[half].size()) + std::abs(couple.fields[half]);
      couple.is_wide |= bound > kMostByte;
      layout.most_input = std::max(layout.most_input, bound);
    }
    couple.n_runs = ceil_div<int>(std::max(offsets[0].size(), offsets[1].size()), Couples::kRun);
    const int8_t first = int8_t(couple.fields[0]), second = int8_t(couple.fields[1]);
    couple.field = join(HalfBytes{} + first, HalfBytes{} + second);
    layout.couples.push_back(couple);
    for (size_t k = 0; k < size_t(couple.n_runs) * Couples::kRun; ++k) {
      for (const auto& own : offsets) layout.offsets.push_back(k < own.size() ? own[k] : zeros);
    }
  }
  return layout;
}

class ByteLanes final : public Lanes {
 public:
  explicit ByteLanes(std::shared_ptr<const Couples> layout)
      : layout_(std::move(layout)),
        n_couples_(layout_->couples.size()),
        spins_((layout_->is_mixed ? 2 : 1) * n_couples_ + 1),
        chances_(std::max(layout_->most_input, kLastLevel) + 1) {}

  void load(std::span<const Mask> masks) override {
    for (size_t i = 0; i < masks.size(); ++i) {
      const HalfBytes spins = to_bytes(to_lanes(~masks[i]) | 1);
      std::memcpy(address_of(layout_->place_of[i]), &spins, sizeof spins);
    }
    for (size_t k = 0; layout_->is_mixed && k < n_couples_; ++k)
      spins_[n_couples_ + 1 + k] = -spins_[k];
  }

  void store(std::span<Mask> masks) const override {
    const char* spins = reinterpret_cast<const char*>(spins_.data());
    for (size_t i = 0; i < masks.size(); ++i) {
      const auto half = boltz::load<HalfBytes>(spins + sizeof(HalfBytes) * layout_->place_of[i]);
      masks[i] = to_mask(~to_shorts(half));
    }
  }

  void sweep(Dynamics dynamics, double temperature, Random& random) override {
    const bool is_gibbs = dynamics == Dynamics::kGibbs;
    const double ratio = std::exp(-2 * layout_->unit / temperature);
    double odds = 1;
    for (double& chance : chances_) {
      chance = 256 * (is_gibbs ? odds / (1 + odds) : odds);
      odds *= ratio;
    }
    is_gibbs ? sweep<true>(random) : sweep<false>(random);
  }

 private:
  static constexpr int kLastLevel = 15;  // of a table, where it stands for all higher costs too

  char* address_of(int place) {
    return reinterpret_cast<char*>(spins_.data()) + sizeof(HalfBytes) * place;
  }

  static std::array<HalfBytes, 2> sums_of(const char* spins, const uint32_t* run, int n_runs) {
    HalfBytes sums[4]{};  // two for each spin, as an addition may take two cycles
    for (const uint32_t* end = run + n_runs * 2 * Couples::kRun; run < end;
         run += 2 * Couples::kRun) {
      for (int k = 0; k < 2 * Couples::kRun; ++k)
        sums[k % 4] += boltz::load<HalfBytes>(spins + 8ul * run[k]);
    }
    return {sums[0] + sums[2], sums[1] + sums[3]};
  }

  // Leaves the inputs in wide_, and returns them clamped to bytes.
  Bytes wide_input(const Couples::Couple& couple, const uint32_t* run) {
    constexpr int kMostRuns = kMostByte / Couples::kRun;
    for (int half : {0, 1}) wide_[half] = Shorts{} + couple.fields[half];
    for (int left = couple.n_runs; left > 0; left -= kMostRuns) {
      const auto sums = sums_of(address_of(0), run, std::min(left, kMostRuns));
      for (int half : {0, 1}) wide_[half] += to_shorts(sums[half]);
      run += std::min(left, kMostRuns) * 2 * Couples::kRun;
    }
    const Shorts most = Shorts{} + kMostByte;
    const auto clamped = [&](Shorts x) { return to_bytes(larger(x < most ? x : most, -most)); };
    return join(clamped(wide_[0]), clamped(wide_[1]));
  }

  template <bool kGibbs>
  void sweep(Random& generator) {
    // The first bytes of the chances, less 128 as bytes are signed.
    Bytes lowest{}, highest{};
    for (int k = 0; k < 4 * kLanes; ++k) {
      highest[k] = int8_t(int(std::min(chances_[k % 16], 255.0)) - 128);
      lowest[k] = k % 16 == kLastLevel ? -128 : highest[k];
    }
    Random random = generator;
    const Words seed = random.bits();
    const Key key(uint64_t(seed[0]) << 32 | seed[1]);
    uint64_t n_drawn = 0;

    const char* all_spins = address_of(0);
    const Bytes sign = Bytes{} + layout_->sign, last_level = Bytes{} + kLastLevel;
    const uint32_t* run = layout_->offsets.data();
    const size_t to_negative = layout_->is_mixed ? n_couples_ + 1 : 0;
    Bytes* spins = spins_.data();
    for (const Couples::Couple& couple : layout_->couples) {
      Bytes input;
      if (couple.is_wide) [[unlikely]] {
        input = wide_input(couple, run);
      } else {
        const auto [first, second] = sums_of(all_spins, run, couple.n_runs);
        input = join(first, second) + couple.field;
      }
      run += couple.n_runs * 2 * Couples::kRun;
      const Bytes old = *spins, cost = times_sign(input, times_sign(old, sign));
      // Gibbs's rule goes downhill unless it would go uphill by as much.
      const Bytes uphill = kGibbs ? times_sign(cost, cost) : larger(cost, Bytes{});
      const Bytes level = uphill < last_level ? uphill : last_level, u = Bytes(random.bits());
      Bytes hits = u < look_up(lowest, level);
      const uint64_t unsure = bit_mask(~(hits | (u > look_up(highest, level))));
      for_each_bit(unsure, [&](int k) {
        const bool is_clamped = couple.is_wide && uphill[k] == kMostByte;
        const int units = is_clamped ? std::abs(wide_[k / kGroupSize][k % kGroupSize]) : uphill[k];
        const bool is_hit = u[k] + 128 + key.uniform(n_drawn++) < chances_[units];
        const int8_t lane = int8_t(k | -!is_hit);  // or -1
        hits |= byte_numbers() == lane;
      });
      const Bytes fresh = times_sign(old, (kGibbs ? hits ^ (cost < 0) : hits) | 1);
      spins[to_negative] = -fresh;
      *spins++ = fresh;
    }
    generator = random;
  }

  static Bytes byte_numbers() { return Bytes(lane_numbers() * 0x04040404 + 0x03020100); }

  std::shared_ptr<const Couples> layout_;
  size_t n_couples_;
  std::vector<Bytes> spins_;
  std::vector<double> chances_;  // in 256, of a flip that goes uphill by so many units
  Shorts wide_[2];
};

}  // namespace

LaneMaker byte_lanes(const SpinGraph& graph) {
  const double unit = common_unit(graph);
  if (!unit) return nullptr;
  return [layout = std::make_shared<const Couples>(couples_of(graph, unit))] {
    return std::make_unique<ByteLanes>(layout);
  };
}

}  // namespace boltz
