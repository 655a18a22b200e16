// The visible layer given the hidden one.
#pragma once

#include "core/blocked.hpp"
#include "rbm/batch.hpp"

namespace boltz {

// The hidden states that a visible layer is conditioned on.
struct Given {
  const Hidden& hidden;
  std::span<const float> betas = {};  // inverse temperatures; empty when all are 1
  const Batch* groups = nullptr;      // restricts each row to the groups that it has here
};

// Where a run of inputs belongs. Runs of one strip and row come in order, on one thread.
struct Place {
  int strip, row;
};

// Lists of entries by strip and row, which threads fill by strip and then join by row.
class Pieces {
 public:
  void reset(int n_strips, int n_rows);
  Row& operator[](Place place) { return pieces_[size_t(place.strip) * n_rows_ + place.row]; }
  void join(const Context& context, const Layer& layer, Batch& out);

 private:
  int n_strips_ = 0, n_rows_ = 0;
  std::vector<Row> pieces_;
};

// For each row, what the drift adds to a unit's input per unit of its share.
void drift_inputs(const Context& context, const Layer& layer, const Hidden& hidden,
                  std::vector<float>& out);

// The input at inverse temperature beta. At 0 the units are independent, with the base biases.
inline float tempered(const Layer& layer, int unit, float input, float beta) {
  return beta * input + (layer.base_bias ? (1 - beta) * layer.base_bias[unit] : 0);
}

class VisibleConditional {
 public:
  VisibleConditional(const Context& context, const Layer& layer)
      : context_(context), layer_(layer), scratch_(context) {}

  // Also adds each unit's mean to `means`, if that is given.
  void sample(Given given, Key key, Batch& out, Block means = {});

  void add_means(Given given, Block means);

  // log sum_v exp(input . v - own_energy(v)) for each row.
  void log_normalizers(Given given, double* out);

 private:
  struct Scratch {
    Dense transposed, inputs;
    BlockedProduct product;
  };

  int n_strips() const;

  // Calls visit(unit type, place, inputs, random stream) over all the sites of all rows.
  template <class Visit>
  void for_each_run(Given given, Key key, Visit visit);
  template <class Visit>
  void by_tiles(Given given, Key key, Visit visit);
  template <class Visit>
  void by_groups(Given given, Key key, Visit visit);

  const Context& context_;
  const Layer& layer_;
  PerWorker<Scratch> scratch_;
  std::vector<float> drift_;
  Pieces pieces_;
};

}  // namespace boltz
