// Times, rates and losses as Shadow and the Topology Zoo write them. The parsers throw InputError.
#pragma once

#include "core/units.h"
#include "grid/import/graph/graph.h"

namespace vgrid::importer {

/// "10 ms" or "10 milliseconds". A bare number counts milliseconds, as in Shadow's GraphML. Among GML's
/// quoted times it is refused, as Shadow takes seconds there.
Duration graph_time(const Attribute& value);
/// "100 Mbit" or "100 megabits". A bare number counts `bare` bits per second.
BitRate graph_rate(std::string_view text, double bare);
/// A fraction from 0 to 1.
double graph_loss(std::string_view text);

/// The rate in free text such as "OC-192c", "2 x 10GE" or "1-10 Gbps". Of a range, the lower end.
std::optional<BitRate> rate_in_label(std::string_view label);

}  // namespace vgrid::importer
