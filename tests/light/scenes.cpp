// Programs that must do the same as light ranks as they do as processes, and some that cannot.

#include <getopt.h>
#include <mpi.h>
#include <tutti/simulation.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <map>
#include <numeric>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

namespace {

int rank = -1;
int ranks = 0;
long number = 0;

void meet() { MPI_Barrier(MPI_COMM_WORLD); }

void say(const char* what, double value) { std::printf("%d %s %.12g\n", rank, what, value); }

struct Farewell {
  explicit Farewell(const char* word) : name(word) {}
  Farewell(const Farewell&) = delete;
  Farewell& operator=(const Farewell&) = delete;
  ~Farewell() {
    if (is_wanted) say(name, rank);
  }

  const char* name;
  bool is_wanted = false;
};

std::vector<int> constructed(100, 7);  // NOLINT(cert-err58-cpp)
Farewell global_farewell("global");    // NOLINT(cert-err58-cpp)
std::array<int, 1 << 20> zeros;
std::array<int, 100'000> initialised{1, 2, 3};

[[gnu::destructor]] void destruct() {
  if (number == 1) say("destructor", rank);
}

void globals() {
  static int calls = 0;
  thread_local Farewell local_farewell("thread");
  local_farewell.is_wanted = global_farewell.is_wanted = true;
  (void)std::atexit([] { say("handler", rank); });
  for (int round = 0; round < 3; ++round) {
    ++calls;
    constructed[round] += rank;
    for (std::size_t index = round; index < zeros.size(); index += 50'001) zeros[index] += rank;
    zeros.back() += 1;
    initialised[round] += rank;
    initialised[50'000] += rank;
    meet();
  }
  const auto sum = [](const auto& values) { return std::reduce(values.begin(), values.end()); };
  say("calls", calls);
  say("constructed", sum(constructed));
  say("zeros", sum(zeros));
  say("initialised", sum(initialised));
  std::cout << rank << " stream 1" << std::endl;
}

// NOLINTBEGIN(cert-msc30-c,cert-msc50-cpp,cert-msc32-c,cert-msc51-cpp)
void random_numbers() {
  say("unseeded", std::rand());
  std::srand(rank + 5);
  srand48(rank);
  for (int round = 0; round < 2; ++round) {
    meet();
    say("rand", std::rand());
    say("drand48", drand48());
  }
  std::array<unsigned short, 3> seed{1, 2, static_cast<unsigned short>(rank)};
  static std::array<char, 64> state;
  seed48(seed.data());
  char* first_state = initstate(rank + 9, state.data(), state.size());
  meet();
  say("seed48", drand48());
  say("initstate", std::rand());
  setstate(first_state);
  say("setstate", std::rand());
}
// NOLINTEND(cert-msc30-c,cert-msc50-cpp,cert-msc32-c,cert-msc51-cpp)

/// Rank 0 has the input, 1 falls silent, 2 writes to a file of its own, and 3 closes its output.
void streams() {
  static std::array<char, BUFSIZ> buffer;
  (void)std::setvbuf(stdout, buffer.data(), _IOFBF, buffer.size());
  const char* path = rank == 1 ? "/dev/null" : "own.txt";
  if ((rank == 1 || rank == 2) && std::freopen(path, "w", stdout) == nullptr) std::abort();
  if (rank == 3) (void)std::fclose(stdout);
  if (rank == 0) usleep(1000);
  const int letter = std::getchar();
  meet();
  if (rank != 3) say("input", letter);
}

void silence() {
  std::ios::sync_with_stdio(false);
  if (rank == 1) std::cout.setstate(std::ios::failbit);
  if (rank == 2) std::cout << std::hex;
  meet();
  std::cout << rank << " number " << 20 << std::endl;
}

void chunks() {
  int done = 0;
#pragma omp parallel for schedule(dynamic) num_threads(1)
  for (int chunk = 0; chunk < 4; ++chunk) {
    usleep(1 + rank);
    ++done;
  }
  say("chunks", done);
}

void exceptions() {
  try {
    try {
      throw std::runtime_error(std::to_string(rank));
    } catch (...) {
      meet();
      throw;
    }
  } catch (const std::exception& error) {
    meet();
    say("caught", std::stod(error.what()));
  }
}

template <std::size_t Count>
[[gnu::noinline]] void pass_on_the_stack() {
  std::array<int, Count> sent;
  std::array<int, Count> received;
  sent.fill(rank);
  MPI_Sendrecv(sent.data(), Count, MPI_INT, (rank + 1) % ranks, 0, received.data(), Count, MPI_INT,
               MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  meet();
  say("sum", std::reduce(received.begin(), received.end(), 0.0) + sent.back());
}

void stacks() {
  if (number == 0) pass_on_the_stack<10>();
  pass_on_the_stack<200'000>();
}

/// Enough small messages to each of many peers that credit runs out and comes back.
void traffic() {
  std::vector<char> block(30'000, static_cast<char>(rank));
  std::vector<char> other(block.size());
  double sum = rank;
  for (int round = 0; round < 24; ++round) {
    const int distance = 1 + round % 2 * (ranks / 3);
    MPI_Sendrecv(block.data(), static_cast<int>(block.size()), MPI_CHAR, (rank + distance) % ranks,
                 round, other.data(), static_cast<int>(block.size()), MPI_CHAR,
                 (rank + ranks - distance) % ranks, round, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    sum = sum / ranks + other.back();
    tutti_charge_flops(100.0 * (rank % 7));
    if (round % 6 == 0) MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  }
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, rank % 2, -rank, &half);
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Ibarrier(half, &request);
  for (int done = 0; done == 0;) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
  usleep(rank % 3);
  MPI_Bcast(&sum, 1, MPI_DOUBLE, 0, half);
  MPI_Comm_free(&half);
  say("sum", sum);
  say("time", MPI_Wtime());
}

/// Rank 1 receives `number` bytes twice: once with its receive posted, and once without.
void pass(char* buffer) {
  const auto count = static_cast<int>(number);
  for (int late = 0; late < 2; ++late) {
    meet();
    if (rank == 0) MPI_Send(buffer, count, MPI_CHAR, 1, 0, MPI_COMM_WORLD);
    if (rank != 1) continue;
    MPI_Status status;
    if (late == 1) MPI_Probe(0, 0, MPI_COMM_WORLD, &status);
    MPI_Recv(buffer, count, MPI_CHAR, 0, 0, MPI_COMM_WORLD, &status);
    int received = 0;
    MPI_Get_count(&status, MPI_CHAR, &received);
    say("count", received);
    say("time", MPI_Wtime());
  }
}

void plain() { pass(std::vector<char>(number).data()); }

void folded() {
  auto* first = static_cast<char*>(tutti_folded_malloc(number));
  auto* second = static_cast<char*>(tutti_folded_malloc(number));
  if (std::abs(first - second) < number) MPI_Abort(MPI_COMM_WORLD, 9);
  tutti_folded_free(first);
  pass(second);
  tutti_folded_free(second);
}

int descend(int depth) {
  std::array<volatile char, 1000> frame{};
  return depth == 0 ? 0 : descend(depth - 1) + frame[depth % frame.size()];
}

void spin() {
  std::puts("spinning");
  for (volatile bool forever = true; forever;) {
  }
}

/// Rank 1 does it, while the others wait.
template <class Action>
void alone(Action action) {
  meet();
  if (rank == 1) action();
  meet();
}

void spawn() {
  MPI_Comm children = MPI_COMM_NULL;
  MPI_Comm_spawn("true", MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, MPI_COMM_SELF, &children,
                 MPI_ERRCODES_IGNORE);
}

void fail_and_spin() {
  if (rank == 0) std::exit(4);
  spin();
}

void deadlock() {
  MPI_Recv(nullptr, 0, MPI_INT, (rank + 1) % ranks, 3, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

}  // namespace

int main(int count, char** words) {
  const std::map<std::string, void (*)()> scenes{
      {"globals", globals},
      {"random", random_numbers},
      {"streams", streams},
      {"silence", silence},
      {"chunks", chunks},
      {"exceptions", exceptions},
      {"stacks", stacks},
      {"traffic", traffic},
      {"plain", plain},
      {"folded", folded},
      {"deadlock", deadlock},
      {"fail_and_spin", fail_and_spin},
      {"command",
       [] { alone([] { say("status", std::system("exit 3")); }); }},  // NOLINT(cert-env33-c)
      {"overflow", [] { alone([] { say("depth", descend(1 << 30)); }); }},
      {"crash", [] { alone([] { (void)std::raise(SIGSEGV); }); }},
      {"quit", [] { alone([] { std::exit(static_cast<int>(number)); }); }},
      {"abort", [] { alone([] { MPI_Abort(MPI_COMM_WORLD, 7); }); }},
      {"thread", [] { alone([] { std::thread([] {}).join(); }); }},
      {"fork", [] { alone([] { say("child", fork()); }); }},
      {"spawn", [] { alone(spawn); }},
      {"spin", [] { alone(spin); }},
  };
  while (getopt(count, words, "k:") == 'k') number = std::stol(optarg);
  const auto scene = optind < count ? scenes.find(words[optind]) : scenes.end();
  if (scene == scenes.end()) return 2;
  words[optind][0] = '\0';
  MPI_Init(&count, &words);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  scene->second();
  return MPI_Finalize();
}
