// Messages over 4 GiB, in little memory: a buffer is one tile of pages, mapped over and over.

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "buffers.h"

// The tile's size does not divide 2^31, so an offset that wraps around lands on the wrong bytes.
enum { tile_bytes = 3 * mebibyte, tiles = 1367, needed_memory = 256 * mebibyte };
static const MPI_Count huge_bytes = (MPI_Count)tiles * tile_bytes;

/// A receiver has pages of its own for the first and last tiles and those at 2 and 4 GiB.
static const int separate_tiles[] = {0, 682, 1365, tiles - 1};

static unsigned char* tile_at(unsigned char* buffer, int index) {
  return buffer + (size_t)index * tile_bytes;
}

static unsigned char* map_huge_buffer(bool for_sending) {
  int enough = memory_figure("/proc/meminfo", "MemAvailable:") >= needed_memory;
  unsigned char* buffer = mmap(NULL, huge_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  enough = enough && buffer != MAP_FAILED;
  MPI_Allreduce(MPI_IN_PLACE, &enough, 1, MPI_INT, MPI_LAND, MPI_COMM_WORLD);
  if (!enough) skip_program("it needs 256 MiB of free memory and 4 GiB of address space");

  const int tile = memfd_create("tile", MFD_CLOEXEC);
  CHECK_EQUAL(ftruncate(tile, tile_bytes), 0);
  const int access = PROT_READ | PROT_WRITE;
  for (int index = 0; index < tiles; ++index) {
    const int flags = MAP_FIXED | MAP_SHARED | MAP_POPULATE;
    CHECK(mmap(tile_at(buffer, index), tile_bytes, access, flags, tile, 0) != MAP_FAILED);
  }
  close(tile);
  if (for_sending) write_pattern(buffer, tile_bytes, 0);
  for (int index = 0; index < LENGTH(separate_tiles) && !for_sending; ++index) {
    const int flags = MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS;
    CHECK(mmap(tile_at(buffer, separate_tiles[index]), tile_bytes, access, flags, -1, 0) !=
          MAP_FAILED);
  }
  return buffer;
}

static void check_and_unmap(unsigned char* buffer) {
  unsigned char* expected = new_message(tile_bytes, 0);
  CHECK(memcmp(tile_at(buffer, 1), expected, tile_bytes) == 0);
  for (int index = 0; index < LENGTH(separate_tiles); ++index) {
    describe("tile %d", separate_tiles[index]);
    CHECK(memcmp(tile_at(buffer, separate_tiles[index]), expected, tile_bytes) == 0);
  }
  free_buffer(expected, tile_bytes);
  munmap(buffer, huge_bytes);
}

TEST_WITH_RANKS(send_with_a_large_count, 2) {
  unsigned char* buffer = map_huge_buffer(world_rank != 1);
  if (world_rank == 0) MPI_Send_c(buffer, huge_bytes, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
  if (world_rank == 1) {
    MPI_Status status;
    MPI_Probe(0, 0, MPI_COMM_WORLD, &status);
    CHECK_STATUS(&status, 0, 0, MPI_BYTE, huge_bytes);
    MPI_Recv_c(buffer, huge_bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD, &status);
    CHECK_STATUS(&status, 0, 0, MPI_BYTE, huge_bytes);
    int count;
    MPI_Get_count(&status, MPI_BYTE, &count);
    CHECK_EQUAL(count, MPI_UNDEFINED);
  }
  check_and_unmap(buffer);
}

// The root's type reads one tile again and again, so its side goes through the packing code.
TEST_WITH_RANKS(broadcast_of_a_large_derived_type, 2) {
  unsigned char* buffer = map_huge_buffer(world_rank == 0);
  MPI_Datatype type;
  MPI_Type_vector(tiles, tile_bytes, world_rank == 0 ? 0 : tile_bytes, MPI_BYTE, &type);
  MPI_Type_commit(&type);
  MPI_Bcast(buffer, 1, type, 0, MPI_COMM_WORLD);
  MPI_Type_free(&type);
  check_and_unmap(buffer);
}
