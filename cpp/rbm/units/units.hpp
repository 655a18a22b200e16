// The types of visible unit. No file outside this folder names one.
#pragma once

#include <stdexcept>
#include <string>
#include <variant>

#include "rbm/units/bernoulli.hpp"
#include "rbm/units/gaussian.hpp"
#include "rbm/units/softmax.hpp"

namespace boltz {

using Units = std::variant<Bernoulli, Gaussian, Softmax>;

// The units of the type of this name. They take their arrays from `source`, which has
// per_unit(name), giving a float for each unit, and group_starts().
template <class Source>
Units make_units(const std::string& name, Source& source) {
  if (name == "bernoulli") return Bernoulli{};
  if (name == "softmax") return Softmax{{}, source.group_starts()};
  if (name == "gaussian") {
    return Gaussian{
        {}, source.per_unit("precision"), source.per_unit("shift"), source.per_unit("scale")};
  }
  throw std::invalid_argument("there are no units of type " + name);
}

}  // namespace boltz
