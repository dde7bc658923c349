// The part of an Inspection that deals with collectives.

#include <numeric>

#include "check/inspector.hpp"
#include "front/forms.hpp"
#include "front/inspection.hpp"

namespace tutti::front {
namespace {

using check::Region;
using check::Terms;

/// The blocks that one side of a collective has for `length` ranks or neighbours.
class BlockList {
 public:
  BlockList() = default;
  /// Throws if the arguments are wrong.
  BlockList(const Call& call, const Inspection::Side& side, int length) : length_(length) {
    std::visit([&](const auto& argument) { read(call, argument); }, side);
  }

  bool is_uniform() const { return listed_.empty(); }
  Region operator[](int index) const {
    if (!is_uniform()) return listed_[index];
    if (!first_.type) return {};
    return {displaced(first_.origin, index * first_.count * first_.type->extent()), first_.count,
            first_.type};
  }
  std::vector<Region> regions() const {
    return is_uniform() ? std::vector<Region>{{first_.origin, first_.count * length_, first_.type}}
                        : listed_;
  }
  /// As check::Sizes has them.
  std::vector<Count> sizes() const {
    std::vector<Count> bytes;
    if (is_uniform() && length_ > 0) bytes.push_back(first_.bytes());
    for (const Region& region : listed_) bytes.push_back(region.bytes());
    return bytes;
  }

 private:
  static Region region_of(const void* origin, Count count, const Datatype* type) {
    if (count == 0) return {};
    if (type == nullptr || !type->committed()) fail(ErrorClass::type, "no committed type");
    type->packed_size(count);
    if (is_in_place(origin) || origin == nullptr) check_special_address(origin, "", count, *type);
    return {origin, count, type};
  }

  template <class Void>
  void read(const Call& call, const DataArgument<Void>& argument) {
    if (length_ == 0) return;
    first_ = region_of(argument.address.value, argument.count.value,
                       call.find<Datatype>(argument.type.value));
  }

  template <class Void, class Types>
  void read(const Call& call, const BlocksArgument<Void, Types>& argument) {
    constexpr bool typed = std::is_same_v<Types, TypesArgument>;
    const datatype::Integers counts = argument.counts.with_length(length_);
    const datatype::Integers displacements = argument.displacements.with_length(length_);
    if (is_in_place(argument.address.value) && length_ > 0) fail(ErrorClass::buffer, "in place");
    listed_.resize(static_cast<std::size_t>(length_));
    for (int index = 0; index < length_; ++index) {
      if (counts[index] == 0) continue;
      const Datatype* type = nullptr;
      if constexpr (typed) {
        type = &argument.types.at(call, index);
      } else {
        type = call.find<Datatype>(argument.types.value);
      }
      const Offset unit = typed || type == nullptr ? 1 : type->extent();
      const void* origin =
          displaced(argument.address.value, datatype::checked_product(displacements[index], unit));
      listed_[index] = region_of(origin, counts[index], type);
    }
  }

  int length_ = 0;
  Region first_;
  std::vector<Region> listed_;
};

bool is_in_place(const Inspection::Side& side) {
  return std::visit([](const auto& argument) { return front::is_in_place(argument.address.value); },
                    side);
}

/// Works out who sends what to whom. Throws if the arguments are wrong.
class ExchangeReader {
 public:
  ExchangeReader(const Call& call, const Communicator& comm, Terms& terms)
      : call_(call), comm_(comm), terms_(terms) {}

  void read(const Inspection::Side& sent, const Inspection::Side& received) {
    switch (terms_.kind) {
      case Kind::gather:
      case Kind::gatherv:
        return read_rooted(sent, received, in_, out_, terms_.sent, terms_.expected);
      case Kind::scatter:
      case Kind::scatterv:
        return read_rooted(received, sent, out_, in_, terms_.expected, terms_.sent);
      case Kind::allgather:
      case Kind::allgatherv: return read_symmetric(sent, received, true);
      case Kind::neighbor_allgather:
      case Kind::neighbor_allgatherv: return read_neighbours(sent, received, true);
      case Kind::neighbor_alltoall:
      case Kind::neighbor_alltoallv:
      case Kind::neighbor_alltoallw: return read_neighbours(sent, received, false);
      default: return read_symmetric(sent, received, false);
    }
  }

  const BlockList& in() const { return in_; }
  const BlockList& out() const { return out_; }

 private:
  using Transfers = std::vector<Terms::Transfer>;

  /// `own` is each rank's one block, and `all` the root's.
  void read_rooted(const Inspection::Side& own, const Inspection::Side& all, BlockList& own_block,
                   BlockList& all_blocks, Transfers& with_root, Transfers& with_others) {
    const int root = terms_.root.value_or(0);
    const Role role(comm_, root);
    const bool has_own = role.has_block && !(role.is_root && is_in_place(own));
    if (has_own) own_block = BlockList(call_, own, 1);
    if (role.is_root) all_blocks = BlockList(call_, all, comm_.peer_count());
    const bool is_uniform = terms_.kind == Kind::gather || terms_.kind == Kind::scatter;
    if (is_uniform) terms_.common = role.is_root ? all_blocks[0] : own_block[0];
    if (has_own && (!is_uniform || role.is_root)) with_root.push_back({root, own_block[0]});
    for (int rank = 0; role.is_root && rank < comm_.peer_count(); ++rank) {
      if (rank == root ? has_own : !is_uniform) with_others.push_back({rank, all_blocks[rank]});
    }
  }

  void read_symmetric(const Inspection::Side& sent, const Inspection::Side& received,
                      bool gathers) {
    const bool in_place = !comm_.is_inter() && is_in_place(sent);
    out_ = BlockList(call_, received, comm_.peer_count());
    if (!in_place) in_ = BlockList(call_, sent, gathers ? 1 : comm_.peer_count());
    const auto sent_to = [&](int rank) {
      return in_place ? out_[gathers ? comm_.rank() : rank] : in_[gathers ? 0 : rank];
    };
    const bool is_uniform = out_.is_uniform() && !comm_.is_inter();
    if (is_uniform) terms_.common = out_[0];
    for (int rank = is_uniform ? comm_.rank() : 0; rank < comm_.peer_count(); ++rank) {
      terms_.sent.push_back({rank, sent_to(rank)});
      terms_.expected.push_back({rank, out_[rank]});
      if (is_uniform) break;
    }
  }

  void read_neighbours(const Inspection::Side& sent, const Inspection::Side& received,
                       bool gathers) {
    const auto [sources, destinations, cartesian] = comm_.neighbours();
    const auto destination_count = static_cast<int>(destinations.size());
    in_ = BlockList(call_, sent, gathers ? std::min(destination_count, 1) : destination_count);
    out_ = BlockList(call_, received, static_cast<int>(sources.size()));
    for (int index = 0; index < destination_count; ++index) {
      terms_.sent.push_back({destinations[index], in_[gathers ? 0 : index]});
    }
    for (int index = 0; index < std::ssize(sources); ++index) {
      const int source = cartesian ? index ^ 1 : index;
      terms_.expected.push_back({sources[source], out_[source]});
    }
  }

  const Call& call_;
  const Communicator& comm_;
  Terms& terms_;
  BlockList in_;
  BlockList out_;
};

/// A neighbour that is MPI_PROC_NULL leaves its block alone.
std::vector<Region> regions_in_use(const std::vector<Terms::Transfer>& transfers) {
  std::vector<Region> regions;
  for (const auto& [peer, block] : transfers) {
    if (peer != no_process) regions.push_back(block);
  }
  return regions;
}

void describe_reduction(const Inspection::Reduction& reduction, check::Sizes& sizes) {
  const Datatype& type = *reduction.type;
  sizes.has_user_operation = !reduction.operation->is_builtin();
  sizes.is_commutative = reduction.operation->commutative();
  sizes.numbers = sizes.has_user_operation ? 1 : std::max<Count>(type.array_length(), 1);
  sizes.number_bytes = type.size() / sizes.numbers;
  if (reduction.counts.empty()) sizes.sent = {reduction.count * type.size()};
  for (const Count count : reduction.counts) sizes.sent.push_back(count * type.size());
}

}  // namespace

void Inspection::launch_collective(const Terms& terms, Communicator& comm) {
  operation_->is_collective = true;
  launch(terms.form);
  if (check::Checker* checker = inspector().checker()) {
    checker->collectives().compare(comm, operation_->origin, terms);
  }
}

check::Sizes* Inspection::open_sizes(const Terms& terms) {
  if (!inspector().is_tracing() || !collective::is_single_operation(terms.kind)) return nullptr;
  return &operation_->sizes.emplace(check::Sizes{.kind = terms.kind, .root = terms.root});
}

void Inspection::on_collective(Form form, Kind kind, Communicator& comm) {
  open_operation(comm);
  const Terms terms{.kind = kind, .form = form};
  open_sizes(terms);
  launch_collective(terms, comm);
}

void inspect_collective(Inspection& inspection, Form form, Kind kind, Communicator& comm) {
  inspection.on_collective(form, kind, comm);
}

void Inspection::on_bcast(Form form, Message buffer, int root, Communicator& comm) {
  const Region region{buffer.address, buffer.count, buffer.type};
  check::Operation& operation = open_operation(comm);
  (Role(comm, root).is_root ? operation.sent : operation.received).push_back(region);
  const Terms terms{.kind = Kind::bcast, .form = form, .root = root, .common = region};
  if (check::Sizes* sizes = open_sizes(terms)) sizes->sent = {region.bytes()};
  launch_collective(terms, comm);
}

void Inspection::on_exchange(const Call& call, Form form, Kind kind, Side sent, Side received,
                             std::optional<int> root, Communicator& comm) {
  Terms terms{.kind = kind, .form = form, .root = root};
  ExchangeReader reader(call, comm, terms);
  try {
    reader.read(sent, received);
  } catch (const Error&) {
    return;  // The call refuses them itself, and in better words.
  }
  check::Operation& operation = open_operation(comm);
  const bool has_neighbours = kind >= Kind::neighbor_allgather;
  operation.is_among_neighbours = has_neighbours;
  operation.sent = has_neighbours ? regions_in_use(terms.sent) : reader.in().regions();
  operation.received = has_neighbours ? regions_in_use(terms.expected) : reader.out().regions();
  if (check::Sizes* sizes = open_sizes(terms)) {
    sizes->sent = reader.in().sizes();
    sizes->received = reader.out().sizes();
    sizes->is_in_place =
        is_in_place(kind == Kind::scatter || kind == Kind::scatterv ? received : sent);
  }
  launch_collective(terms, comm);
}

void Inspection::on_reduction(Form form, Kind kind, Reduction reduction, Communicator& comm) {
  const auto& [in, out, count, type, op, root, counts] = reduction;
  const bool scatters = kind == Kind::reduce_scatter || kind == Kind::reduce_scatter_block;
  Count total = scatters ? count * comm.size() : count;
  if (kind == Kind::reduce_scatter) total = std::reduce(counts.begin(), counts.end());
  Terms terms{
      .kind = kind, .form = form, .root = root, .operation = op, .common = {nullptr, total, type}};
  if (!comm.is_inter()) terms.counts.assign(counts.begin(), counts.end());

  const Role role(comm, root.value_or(0));
  const bool has_result = root ? role.is_root : kind != Kind::exscan || comm.rank() > 0;
  check::Operation& operation = open_operation(comm);
  if (role.has_block) operation.sent.push_back({in, total, type});
  if (has_result) operation.received.push_back({out, count, type});
  operation.overwrites_sent = in == out;
  if (check::Sizes* sizes = open_sizes(terms)) {
    describe_reduction(reduction, *sizes);
    sizes->is_in_place = in == out && role.has_block && (!root || role.is_root) && !comm.is_inter();
  }
  launch_collective(terms, comm);
}

}  // namespace tutti::front
