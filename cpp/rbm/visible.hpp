// A block of visible units given the hidden layer.
#pragma once

#include "core/blocked.hpp"
#include "rbm/batch.hpp"

namespace boltz {

// The hidden states that a block is conditioned on.
struct Condition {
  const Hidden& hidden;
  std::span<const float> betas = {};  // inverse temperatures; empty when all are 1
  const States* groups = nullptr;     // restricts each row to the groups that it has here
};

// A block is cut into strips of units, which threads share out. This says where a run of inputs
// belongs. Runs of one strip and row come in order, on one thread.
struct Place {
  int strip, row;
};

// Lists of entries by strip and row, which threads fill by strip and then join by row.
class StripRows {
 public:
  void reset(int n_strips, int n_rows);
  Row& operator[](Place place) { return lists_[size_t(place.strip) * n_rows_ + place.row]; }
  void join(const Context& context, const Block& block, States& out);

 private:
  int n_strips_ = 0, n_rows_ = 0;
  std::vector<Row> lists_;
};

// For each row, what the drift adds to the input of a unit whose share of it is 1.
void drift_inputs(const Context& context, const Block& block, const Hidden& hidden,
                  std::vector<float>& out);

// The input at inverse temperature beta. At 0 the units are independent, with the base biases.
inline float tempered(const Block& block, int unit, float input, float beta) {
  return beta * input + (block.base_bias ? (1 - beta) * block.base_bias[unit] : 0);
}

class VisibleConditional {
 public:
  VisibleConditional(const Context& context, const Block& block)
      : context_(context), block_(block), scratch_(context) {}

  // Also adds each unit's mean to `means`, if that is given.
  void sample(Condition condition, Key key, States& out, DenseView means = {});

  void add_means(Condition condition, DenseView means);

  // Adds log sum_v exp(input . v - own_energy(v)) to out[row].
  void add_log_normalizers(Condition condition, double* out);

 private:
  struct Scratch {
    Dense transposed, inputs;
    BlockedProduct product;
  };

  int n_strips() const;

  // Calls visit(unit type, place, inputs, random stream) over all the sites of all rows.
  template <class Visit>
  void for_each_run(Condition condition, Key key, Visit visit);
  template <class Visit>
  void by_tiles(Condition condition, Key key, Visit visit);
  template <class Visit>
  void by_groups(Condition condition, Key key, Visit visit);

  const Context& context_;
  const Block& block_;
  PerWorker<Scratch> scratch_;
  std::vector<float> drift_;
  StripRows strips_;
};

// One for each block of the network.
inline std::vector<VisibleConditional> conditionals_of(const Context& context, const Network& net) {
  std::vector<VisibleConditional> conditionals;
  for (const Block& block : net.blocks) conditionals.emplace_back(context, block);
  return conditionals;
}

}  // namespace boltz
