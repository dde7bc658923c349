#include "io/view.hpp"

#include <algorithm>
#include <limits>
#include <unordered_map>

#include "base/error.hpp"

namespace tutti::io {
namespace {

using datatype::Node;
using datatype::Pattern;

constexpr Offset last_offset = std::numeric_limits<Offset>::max();

/// How the runs of a pattern follow each other. Offsets count from its first byte.
struct Order {
  void append(const Order& next, Offset offset) {
    sorted = sorted && next.sorted && offset >= last_start;
    disjoint = disjoint && next.disjoint && offset >= end;
    last_start = offset + next.last_start;
    end = std::max(end, offset + next.end);
  }

  Offset end = 0;
  Offset last_start = 0;
  bool sorted = true;    ///< No run starts before the previous one.
  bool disjoint = true;  ///< No run starts before the end of an earlier one.
};

/// Looks at each node once, however often the type repeats it.
class Survey {
 public:
  Order of(const Pattern& pattern) {
    if (pattern.node == nullptr) return {pattern.bytes};
    if (const auto found = known_.find(pattern.node); found != known_.end()) return found->second;
    const Order order = of(*pattern.node);
    known_.emplace(pattern.node, order);
    return order;
  }

 private:
  Order of(const Node& node) {
    Order order;
    if (node.kind == Node::Kind::list) {
      for (const Pattern& part : node.parts) order.append(of(part), part.offset);
      return order;
    }
    const Order body = of(node.body);
    for (const Offset offset : node.offsets) order.append(body, offset);
    if (node.kind == Node::Kind::strided) {
      // All steps are like the first.
      order.append(body, 0);
      order.append(body, node.stride);
      if (node.count > 2) order.append(body, (node.count - 1) * node.stride);
    }
    return order;
  }

  std::unordered_map<const Node*, Order> known_;
};

/// Returns whether the type's bytes ascend. The error class is the one that other libraries give.
bool check_order(const Datatype& type, const char* name, bool writable) {
  if (type.size() == 0) return true;
  const Order order = Survey().of(type.pattern());
  if (!order.sorted) fail(ErrorClass::io, "the displacements of {} must not decrease", name);
  if (writable && !order.disjoint) {
    fail(ErrorClass::io, "{} has parts that overlap, which needs MPI_MODE_RDONLY", name);
  }
  return order.disjoint;
}

}  // namespace

void refuse_distance() {
  fail(ErrorClass::arg, "the position lies beyond byte {}, the limit for a file", largest_file);
}

View::View(ViewArguments arguments, bool writable)
    : arguments_(std::move(arguments)),
      tile_(representation().in_file(*arguments_.filetype, arguments_.constants)),
      etype_bytes_(std::max<Count>(1, representation().size_of(1, *arguments_.etype))),
      tile_ascends_(check_order(*tile_, "filetype", writable)) {
  check_order(*arguments_.etype, "etype", writable);
  if (!is_empty() && tile_->true_lower_bound() < 0) {
    fail(ErrorClass::io, "filetype has the displacement {}, but must have none that is negative",
         tile_->true_lower_bound());
  }
  if (arguments_.displacement < 0) {
    fail(ErrorClass::arg, "disp is {}, but must not be negative", arguments_.displacement);
  }
  if (!is_whole_etypes(tile_->size())) {
    fail(ErrorClass::type, "filetype has {} bytes, which is no multiple of the {} of etype",
         tile_->size(), etype_bytes_);
  }
}

Count View::advanced(Count position, Offset etypes) const {
  const __int128_t target = position + __int128_t{etypes} * etype_bytes_;
  if (target < 0)
    fail(ErrorClass::arg, "offset is {}, which leads before the view's start", etypes);
  if (target > last_offset) refuse_distance();
  return static_cast<Count>(target);
}

bool View::is_past_all_files(Count position, Count bytes) const {
  const __int128_t start = __int128_t{arguments_.displacement} + position;
  return start >= largest_file && start + bytes <= last_offset;
}

Region View::region(Count position, Count bytes) const {
  if (bytes == 0) return {};
  if (position > largest_file || bytes > largest_file) refuse_distance();
  const Count first_tile = position / tile_->size();
  const Count last_tile = (position + bytes - 1) / tile_->size();
  if (last_tile > 0 && tile_->extent() < 0) {
    fail(ErrorClass::type, "the data goes past the first filetype, whose extent of {} is negative",
         tile_->extent());
  }
  const Offset displacement = arguments_.displacement;
  if (displacement + __int128_t{last_tile} * tile_->extent() + tile_->shape().true_upper >
      largest_file) {
    refuse_distance();
  }
  if (tile_->is_contiguous(last_tile + 1)) {
    return {displacement + tile_->true_lower_bound() + position, bytes};
  }
  const bool tiles_ascend = first_tile == last_tile || tile_->extent() >= tile_->true_extent();
  return {*tile_, displacement, position, bytes, tile_ascends_ && tiles_ascend};
}

Offset View::file_offset(Count position) const {
  return is_empty() ? arguments_.displacement : region(position, 1).offset_of(0);
}

Count View::end_position(Count file_size) const {
  if (is_empty() || file_size <= arguments_.displacement) return 0;
  const Offset reach = file_size - arguments_.displacement - tile_->true_lower_bound();
  if (reach <= 0) return 0;
  const Count last_tile = tile_->extent() > 0 ? reach / tile_->extent() : 0;
  const Count passed =
      advanced(0, datatype::checked_product(last_tile, tile_->size() / etype_bytes_));
  return round_up(passed + region(passed, tile_->size()).before(file_size).bytes(), etype_bytes_);
}

}  // namespace tutti::io
