#include "coordinator/crew/letters.h"

#include "core/packing.h"

namespace vgrid {

VGRID_FIELDS(Partition, workers, owners, lookahead)
VGRID_FIELDS(Share, partition, worker)
VGRID_FIELDS(RunFolders, results, steps, sees_results, shared_refusal, is_shared_by_workers)
VGRID_FIELDS(Uncertainty, short_turns, spins, disturbance, contention)
VGRID_FIELDS(Usage, cpu_time, uncertain)
VGRID_FIELDS(WorkerReport, machine, hosts, speed, running, waiting, rounds)

namespace crew {

VGRID_FIELDS(Survey, experiment, share, first_rank, leads, calibrates, head_machine, token, input_inode)
VGRID_FIELDS(Findings, problem, is_input_problem, sees_results, sees_input, sees_steps, scratch, flop_rate)
VGRID_FIELDS(Orders, input, folders, captures, traces_calls, machine_speed, allows_fast_path, skips_loops,
             detail)
VGRID_FIELDS(InstanceState, id, start, ready, end, exit, cpu_time, uncertain, for_jobs)
VGRID_FIELDS(News, records, instances, now, jobs_ended)
VGRID_FIELDS(Farewell, status, machine_failed, reason, culprit, waiting, end, effort)

template <class Content>
std::string write(const Content& content) {
  return pack(content);
}

template <class Content>
Content read(std::string bytes) {
  return unpack<Content>(std::move(bytes));
}

template std::string write(const Survey&);
template Survey read(std::string);
template std::string write(const Findings&);
template Findings read(std::string);
template std::string write(const Orders&);
template Orders read(std::string);
template std::string write(const News&);
template News read(std::string);
template std::string write(const Farewell&);
template Farewell read(std::string);

}  // namespace crew
}  // namespace vgrid
