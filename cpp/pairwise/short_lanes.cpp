// Lanes of 16 bits, for any couplings.
//
// A spin flips if s_i input_i is below T/2 times a random variate: a logistic one for Gibbs's rule,
// an exponential one for Metropolis's. Both sides are first computed roughly, with a bound on their
// error. That settles nearly every lane, and the few that are too close to call are done again in
// doubles, with the same random number. So every flip is the one that doubles alone would make.
#include "core/shorts.hpp"
#include "pairwise/lanes.hpp"
#include "pairwise/rounded_graph.hpp"

namespace boltz {
namespace {

// With these, a clamped threshold decides as the true one would, and nothing overflows.
constexpr int kMostMargin = RoundedGraph::kMostError;
constexpr float kMostThreshold = RoundedGraph::kMostInput + kMostMargin + 1;

// 31 - log2(x), give or take kLogError. A float's bits, read as an integer, interpolate its
// logarithm linearly between powers of two, and a cubic in the mantissa supplies the rest.
constexpr float kLogError = 7e-4f;
Floats rough_surprise(Ints x) {
  const Ints bits = Ints(to_floats(x));
  const Floats m = Floats((bits & 0x7fffff) | 0x3f800000);
  const Floats rest = ((m * -0.15824868f + 1.05187493f) * m - 2.04788401f) * m + 159.15362065f;
  return to_floats(bits) * -0x1p-23f + rest;
}

class ShortLanes final : public Lanes {
 public:
  ShortLanes(std::shared_ptr<const RoundedGraph> graph, Order order)
      : graph_(std::move(graph)), order_(order), spins_(graph_->size() + 1) {}

  void load(std::span<const Mask> masks) override {
    for (size_t i = 0; i < masks.size(); ++i) spins_[graph_->site_of[i]] = to_lanes(~masks[i]) | 1;
  }

  void store(std::span<Mask> masks) const override {
    for (size_t i = 0; i < masks.size(); ++i) masks[i] = to_mask(~spins_[graph_->site_of[i]]);
  }

  void sweep(Dynamics dynamics, double temperature, Random& random) override {
    seen_ = order_ == Order::kSynchronous ? (old_spins_ = spins_).data() : spins_.data();
    is_gibbs_ = dynamics == Dynamics::kGibbs;
    temperature_ = temperature;
    rulers_.clear();
    for (const auto& scale : graph_->scales) rulers_.push_back(ruler_of(scale));

    const int n = graph_->size(), block = order_ == Order::kRandom ? 1 : kBlock;
    for (int k = 0; k < n; k += block) {
      Threshold storage[kBlock];
      const std::span thresholds(storage, std::min(block, n - k));
      const int first = order_ == Order::kRandom ? random_site(random) : k;
      is_gibbs_ ? draw<true>(first, thresholds, random) : draw<false>(first, thresholds, random);
      visit(first, thresholds);
    }
  }

 private:
  static constexpr int kBlock = 32;  // sites whose thresholds are drawn together

  // How the thresholds of a scale are made at the present temperature.
  struct Ruler {
    Floats per_bit;  // units of input for each bit of a draw's surprise
    Shorts margin;
    Shorts tie;  // a rough cost below this is surely not above 0
  };

  struct Threshold {
    Ints draws[2];  // odd numbers below 2^31, for the first and the second replica of each pair
    Shorts lowest, highest;
  };

  Ruler ruler_of(RoundedGraph::Scale scale) const {
    const double half_log_2 = 0.6931471805599453 / 2;
    const bool is_free = scale.per_unit == 0;  // then only the sign of a threshold matters
    const double per_bit =
        is_free ? 1024 : std::min(temperature_, 1e308) * half_log_2 * scale.per_unit;
    const double margin = scale.error + 1.5 + per_bit * (is_gibbs_ ? 2 * kLogError : kLogError);
    const Shorts tie = every_lane(twice(1 - scale.error));
    if (margin > kMostMargin) return {Floats{}, every_lane(twice(kMostShort)), tie};  // all unsure
    return {broadcast(float(per_bit)), every_lane(twice(int(margin))), tie};
  }

  int random_site(Random& random) const {
    const Words bits = random.bits();
    return int(__uint128_t(uint64_t(bits[0]) << 32 | bits[1]) * graph_->size() >> 64);
  }

  template <bool kGibbs>
  void draw(int first, std::span<Threshold> thresholds, Random& generator) const {
    Random random = generator;
    const Ruler* rulers = rulers_.data();
    const RoundedGraph::Site* site = &graph_->sites[first];
    for (Threshold& threshold : thresholds) {
      const Ruler& ruler = rulers[site++->scale];
      for (Ints& draw : threshold.draws) draw = Ints(random.high_bits() >> 1) | 1;
      const auto rough = [&](Ints draw) {
        const Floats most = broadcast(kMostThreshold);
        if (!kGibbs) return min(ruler.per_bit * rough_surprise(draw), most);
        const Floats odds = rough_surprise(draw) - rough_surprise(draw ^ 0x7ffffffe);
        return max(min(ruler.per_bit * odds, most), -most);
      };
      const Shorts middle = narrow(rough(threshold.draws[0]), rough(threshold.draws[1]));
      threshold.lowest = kGibbs ? middle - ruler.margin : larger(middle - ruler.margin, ruler.tie);
      threshold.highest = middle + ruler.margin;
    }
    generator = random;
  }

  void visit(int first, std::span<const Threshold> thresholds) {
    const char* seen = reinterpret_cast<const char*>(seen_);
    const auto term = [seen](const RoundedGraph::Link& link) {
      const Shorts spin = *reinterpret_cast<const Shorts*>(seen + 8ul * link.offset);
      return times_sign(every_lane(link.coupling), spin);
    };
    const RoundedGraph::Site* site = &graph_->sites[first];
    Shorts* spin = &spins_[first];
    for (const Threshold& threshold : thresholds) {
      Shorts input = every_lane(site->field);
      for (auto* run = site->begin; run < site->end; run += RoundedGraph::kRun) {
        input += (term(run[0]) + term(run[1])) + (term(run[2]) + term(run[3]));
      }
      const Shorts cost = times_sign(input, *spin);
      Shorts flips = cost < threshold.lowest;
      const Shorts unsure = (cost < threshold.highest) ^ flips;
      if (bit_mask(Bytes(unsure))) [[unlikely]] {
        flips |= exact_flips(*site, threshold, to_mask(unsure));
      }
      *spin = times_sign(*spin, flips | 1);
      ++site, ++spin;
    }
  }

  // -1 in the lanes of `replicas` that flip.
  [[gnu::noinline]] Shorts exact_flips(const RoundedGraph::Site& site, const Threshold& threshold,
                                       Mask replicas) const {
    const double per_unit = graph_->scales[site.scale].per_unit;
    const double tie = per_unit > 0 ? SpinGraph::kTie * RoundedGraph::kMostInput / 2 / per_unit : 0;
    Mask flips = 0;
    for_each_bit(replicas, [&](int bit) {
      const int pair = bit % 16, member = bit / 16;
      const auto spin = [&](int j) { return seen_[graph_->site_of[j]][2 * pair + member]; };
      const double cost = spin(site.spin) * graph_->exact.input(site.spin, spin);
      const double u = threshold.draws[member][pair] * 0x1p-31;
      const double variate = std::log((is_gibbs_ ? 1 - u : 1) / u);
      const bool is_flipped =
          std::abs(cost) <= tie ? variate > 0 : cost < temperature_ / 2 * variate;
      flips |= Mask(is_flipped) << bit;
    });
    return to_lanes(flips);
  }

  std::shared_ptr<const RoundedGraph> graph_;
  Order order_;
  std::vector<Shorts> spins_, old_spins_;  // by site: -1 or +1, and then a vector of zeros

  // Of the present sweep.
  const Shorts* seen_ = nullptr;
  bool is_gibbs_ = false;
  double temperature_ = 0;
  std::vector<Ruler> rulers_;
};

}  // namespace

LaneMaker short_lanes(const SpinGraph& graph, Order order) {
  return [order, rounded = std::make_shared<const RoundedGraph>(graph)] {
    return std::make_unique<ShortLanes>(rounded, order);
  };
}

}  // namespace boltz
