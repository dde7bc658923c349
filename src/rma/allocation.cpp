// Makes the memory of allocated and shared windows.

#include "rma/allocation.hpp"

#include <algorithm>
#include <numeric>

#include "collective/operations.hpp"
#include "comm/derivation.hpp"
#include "rma/protocol.hpp"

namespace tutti::rma {
namespace {

using comm::bytes_of;

constexpr Count page = 4 * kibibyte;
/// More than any host has, and small enough to add and round without overflow.
constexpr Count absurd_size = Count{1} << 60;

/// In order of weight. A rank that fails goes on with the exchange, so that none is left waiting.
enum class Outcome : std::uint8_t { done, cannot_share, cannot_map, out_of_memory };

/// What each rank tells the first of those that it shares memory with.
struct Application {
  Count size = 0;
  Count unit = 0;
  platform::Region::Address address = 0;
  bool listens = false;
};

}  // namespace

void agree_on_largest(comm::Communicator& comm, std::span<Count> values) {
  const Ref<const Datatype> type = datatype::make_basic(Basic::int64);
  const Ref<const op::Operation> largest =
      op::make_builtin(op::Builtin::max, op::InstructionSet::baseline);
  run(comm.channel(), collective::Kind::win_create, [&](collective::Peers peers) {
    return collective::allreduce(peers, values.data(), values.data(), std::ssize(values),
                                 op::Reducer(*largest, *type));
  });
}

std::vector<int> ranks_on_own_node(const comm::Communicator& comm) {
  const platform::Bootstrap& bootstrap = comm.factory().services().endpoint.platform().bootstrap;
  std::vector<int> ranks;
  for (int node_rank = 0; node_rank < bootstrap.job().node_size; ++node_rank) {
    const int rank = comm.group().rank_of(bootstrap.process_at(node_rank));
    if (rank != undefined) ranks.push_back(rank);
  }
  std::ranges::sort(ranks);
  return ranks;
}

class Memory::Allocation {
 public:
  Allocation(Memory& memory, comm::Communicator& comm, const Wish& wish)
      : memory_(memory), comm_(comm), endpoint_(memory.endpoint_), wish_(wish) {}

  void run() {
    memory_.members_ =
        memory_.flavour_ == Flavour::shared ? whole_host() : ranks_on_own_node(comm_);
    if (members().size() == 1) {
      attempt([&] { allocate_privately(); });
    } else {
      comm_.rank() == members()[0] ? lead() : follow();
      if (memory_.region_) memory_.region_->end_sharing();
    }
    agree();
    // Processes in different containers, or with too little address space for all parts, can still
    // have a window.
    memory_.is_private_ = memory_.flavour_ == Flavour::allocated && outcome_ != Outcome::done &&
                          outcome_ != Outcome::out_of_memory;
    if (memory_.is_private_) {
      outcome_ = Outcome::done;
      attempt([&] { allocate_privately(); });
      agree();
    }
    if (outcome_ != Outcome::done) {
      fail(outcome_ == Outcome::cannot_share ? ErrorClass::rma_shared : ErrorClass::no_mem, "{}",
           cause_);
    }
    if (members().empty()) {
      memory_.stand_alone(comm_, {memory_.private_part_.get(), wish_.size, wish_.unit});
    } else {
      list_segments();
    }
  }

 private:
  const std::vector<int>& members() const { return memory_.members_; }
  const platform::Bootstrap& bootstrap() const { return endpoint_.platform().bootstrap; }

  // Every rank finds the same fault.
  std::vector<int> whole_host() const {
    const group::Group& group = comm_.group();
    for (int rank = 1; rank < group.size(); ++rank) {
      const ProcessId first = group.at(0);
      const ProcessId other = group.at(rank);
      if (!group.spans_jobs() && bootstrap().host_of(other) == bootstrap().host_of(first)) continue;
      if (group.spans_jobs() && other.job == first.job) continue;
      fail(ErrorClass::rma_shared,
           "ranks 0 and {} of comm are {}; split it with MPI_Comm_split_type", rank,
           group.spans_jobs() ? "in different jobs" : "on different hosts");
    }
    std::vector<int> ranks(static_cast<std::size_t>(group.size()));
    std::iota(ranks.begin(), ranks.end(), 0);
    return ranks;
  }

  template <class Step>
  bool attempt(Step step, Outcome shortage = Outcome::out_of_memory) {
    if (outcome_ != Outcome::done) return false;
    try {
      step();
      return true;
    } catch (const Error& error) {
      outcome_ = error.error_class() == ErrorClass::no_mem ? shortage : Outcome::cannot_share;
      cause_ = error.what();
      return false;
    }
  }

  /// All leave with the worst outcome, and the words of a rank that had it.
  void agree() {
    Count worst = static_cast<Count>(outcome_) * comm_.size() + comm_.rank();
    agree_on_largest(comm_, {&worst, 1});
    outcome_ = static_cast<Outcome>(worst / comm_.size());
    if (outcome_ == Outcome::done) return;
    const int witness = static_cast<int>(worst % comm_.size());
    std::array<char, 256> words{};
    cause_.copy(words.data(), words.size() - 1);
    collective::run(comm_.channel(), collective::Kind::win_create, [&](collective::Peers peers) {
      return collective::bcast(peers, bytes_of(words), witness);
    });
    cause_ = fmt::format("rank {} could not get the window's memory: {}", witness, words.data());
  }

  void allocate_privately() {
    memory_.members_.clear();
    memory_.region_.reset();
    const Count step = std::max(wish_.alignment, cache_line);
    const Count bytes = round_up(std::clamp<Count>(wish_.size, 1, absurd_size), step);
    memory_.private_part_.reset(static_cast<std::byte*>(
        std::aligned_alloc(static_cast<std::size_t>(step), static_cast<std::size_t>(bytes))));
    if (!memory_.private_part_) {
      fail(ErrorClass::no_mem, "size is {}, and so much memory is not available", wish_.size);
    }
  }

  void open_region() {
    platform::SharedRegions* regions = endpoint_.platform().regions;
    if (regions == nullptr) fail(ErrorClass::rma_shared, "this platform has no shared memory");
    memory_.region_ = regions->open();
  }
  bool map_region() {
    const auto map = [&] {
      memory_.headers_ = reinterpret_cast<Header*>(memory_.region_->map(wish_.alignment));
    };
    return attempt(map, Outcome::cannot_map);
  }

  void lead() {
    std::vector<Application> applications(members().size());
    applications[0] = {wish_.size, wish_.unit};
    for (std::size_t index = 1; index < members().size(); ++index) {
      endpoint_.receive(comm_.route_from(members()[index], allocation_tag),
                        bytes_of(applications[index]));
    }
    attempt([&] { make_region(applications); });
    for (std::size_t index = 1; index < members().size(); ++index) {
      bool sent = applications[index].listens && attempt([&] { send(applications[index]); });
      endpoint_.send(comm_.route_to(members()[index], allocation_tag), bytes_of(sent));
    }
  }

  void send(const Application& to) {
    // Nothing announces room, so this gives way and never sleeps.
    while (!endpoint_.progress().test([&] { return memory_.region_->try_send(to.address); })) {
    }
  }

  // Parts that need not touch get cache lines of their own, and large ones pages, which then lie
  // near the core that touches them first.
  void make_region(std::span<const Application> applications) {
    std::vector<Offset> offsets;
    Offset end =
        round_up(std::ssize(applications) * Count{sizeof(Header)}, std::max(wish_.alignment, page));
    for (const Application& application : applications) {
      const Count step = application.size >= page ? page : 2 * cache_line;
      if (!wish_.contiguous) end = round_up(end, std::max(wish_.alignment, step));
      offsets.push_back(application.size > 0 || wish_.contiguous ? end : 0);
      if (application.size > absurd_size - end) {
        fail(ErrorClass::no_mem, "size is {}, and so much memory is not available",
             application.size);
      }
      end += application.size;
    }
    open_region();
    memory_.region_->create(end);
    if (!map_region()) return;
    for (std::size_t index = 0; index < applications.size(); ++index) {
      new (&memory_.headers_[index])
          Header{{}, offsets[index], applications[index].size, applications[index].unit};
    }
  }

  void follow() {
    Application application{wish_.size, wish_.unit};
    application.listens = attempt([&] {
      open_region();
      application.address = memory_.region_->listen();
    });
    bool sent = false;
    endpoint_.exchange(comm_.route_to(members()[0], allocation_tag), bytes_of(application),
                       comm_.route_from(members()[0], allocation_tag), bytes_of(sent));
    if (!sent) return;
    attempt([&] {
      memory_.region_->receive();
      map_region();
    });
  }

  // Ranks that share no node cannot wake each other. They map each other's parts for the program's
  // own loads and stores, and use messages for all else.
  void list_segments() {
    for (std::size_t index = 0; index < members().size(); ++index) {
      const int rank = members()[index];
      if (bootstrap().node_rank_of(comm_.group().at(rank)) == undefined) continue;
      memory_.segments_.push_back(
          {memory_.member_part(index), &memory_.headers_[index].control, {}, rank});
    }
    memory_.index_segments(comm_.rank());
  }

  Memory& memory_;
  comm::Communicator& comm_;
  message::Endpoint& endpoint_;
  const Wish& wish_;
  Outcome outcome_ = Outcome::done;
  std::string cause_;
};

Memory::Memory(comm::Communicator& comm, Flavour flavour, const Wish& wish)
    : endpoint_(comm.factory().services().endpoint), flavour_(flavour) {
  Allocation(*this, comm, wish).run();
}

}  // namespace tutti::rma
