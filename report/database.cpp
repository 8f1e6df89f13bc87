#include "report/database.h"

#include <cstring>

#include "core/embedded.h"
#include "core/errors.h"
#include "core/version.h"
#include "grid/directory.h"
#include "report/grid_tables.h"
#include "report/summary.h"
#include "report/table_writer.h"
#include "report/uncertain_time.h"
#include "report/waiters.h"

namespace vgrid {

VGRID_EMBEDDED(vgrid_schema)

namespace {

namespace fs = std::filesystem;

constexpr int kApplicationId = 0x76677264;
constexpr int kSchemaVersion = 1;

std::uint64_t sum_of_counts(const std::map<HostId, std::uint64_t>& counts) {
  std::uint64_t sum = 0;
  for (const auto& [host, count] : counts) sum += count;
  return sum;
}

class DatabaseWriter {
 public:
  DatabaseWriter(SQLite::Database& database, const RunOutcome& outcome)
      : database_(database),
        outcome_(outcome),
        grid_(outcome.experiment.grid),
        report_(outcome.report),
        records_(outcome.recorder.records),
        consumption_(outcome.consumption()) {}

  void write() {
    write_run();
    write_notes();
    write_machines();
    write_grid_tables(database_, outcome_, consumption_);
    write_jobs();
    write_processes();
    write_connections();
    write_blocks();
    write_hosts_and_links();
  }

 private:
  void write_run() {
    const Experiment& experiment = outcome_.experiment;
    const auto words = last_words(report_, outcome_.folder);
    TableWriter(database_, "run")
        .add(as_utf8(experiment.name), experiment.seed, std::string(to_text(report_.status)),
             report_.reason.empty() ? std::nullopt : std::optional(as_utf8(report_.reason)),
             report_.culprit ? std::optional(index(*report_.culprit)) : std::nullopt,
             words ? std::optional(as_utf8(words->text)) : std::nullopt, report_.end, report_.wall_time,
             outcome_.recorder.fingerprint(), outcome_.reasons_not_repeatable().empty(), version(),
             std::string(to_text(experiment.cpu)), std::string(to_text(experiment.network)),
             experiment.core_flop_rate, sum_of_counts(records_.process_counts),
             sum_of_counts(records_.connection_counts), consumption_.total.joules, consumption_.total.cost);
    TableWriter metrics(database_, "metrics");
    for (const MetricValue& taken : outcome_.metrics)
      metrics.add(as_utf8(taken.metric->name), taken.value, as_utf8(taken.metric->unit));
  }

  void write_notes() {
    TableWriter notes(database_, "notes");
    const auto add = [&](const std::string& kind, const std::vector<std::string>& texts) {
      for (const std::string& text : texts) notes.add(kind, as_utf8(text));
    };
    add("waiting", waiter_lines(report_.waiting));
    add("warning", outcome_.recorder.warnings());
    add("uncertain", uncertainty_notes(report_));
    add("not_repeatable", outcome_.reasons_not_repeatable());
  }

  void write_machines() {
    TableWriter programs(database_, "programs");
    for (const ProgramRecord& program : records_.programs)
      programs.add(as_utf8(program.path), program.hash, program.size);
    TableWriter workers(database_, "workers");
    for (const auto& [number, cost] : records_.workers) {
      const WorkerReport among_others = report_.workers.empty() ? WorkerReport() : report_.workers.at(number);
      workers.add(number, cost.machine, cost.processor, cost.kernel, cost.core, cost.flop_rate,
                  cost.call_overhead, cost.wall_time, cost.own_cpu_time, cost.guests_cpu_time,
                  among_others.waiting, cost.peak_memory, cost.events, cost.turns, among_others.windows);
    }
  }

  // A job computes if it does on any host, and so on down the kinds of waiting.
  Spans activity_of(const Instance& job, const std::map<InstanceId, Spans>& by_server) const {
    if (by_server.size() == 1) return by_server.begin()->second;
    std::vector<const Spans*> parts;
    parts.reserve(by_server.size());
    for (const auto& [server, spans] : by_server) parts.push_back(&spans);
    Spans spans = highest_of(parts, detail_for(outcome_.experiment));
    for (Series::Span& span : spans) {
      span.end = std::min(span.end, job.end.value_or(report_.end));
      for (double left = 1; double& share : span.means) left -= share = std::min(share, left);
    }
    std::erase_if(spans, [](const Series::Span& span) { return span.end <= span.start; });
    return spans;
  }

  void write_jobs() {
    TableWriter jobs(database_, "jobs");
    TableWriter series(database_, "job_series");
    for (std::size_t id = 0; id < report_.instances.size(); ++id) {
      const Instance& job = report_.instances[id];
      const Uncertainty uncertain = job.uncertain_elapsed(report_.end);
      const auto add = [&](const auto&... spent) {
        jobs.add(id, job.task->name, std::string(job.task->is_service() ? "service" : "job"),
                 job.task->provisions, grid_.name_of(job.host), job.rank, job.start, job.ready, job.end,
                 job.end ? job.exit : std::nullopt, job.cpu_time, spent..., uncertain.total(),
                 uncertain.short_turns, uncertain.spins, uncertain.disturbance, uncertain.contention,
                 consumption_.instances[id].joules, consumption_.instances[id].cost);
      };
      const auto activity = records_.instances.find(static_cast<InstanceId>(id));
      if (activity == records_.instances.end()) {
        add(std::nullopt, std::nullopt, std::nullopt, std::nullopt);
        continue;
      }
      const Spans spans = activity_of(job, activity->second);
      add(totals(spans));
      for (const Series::Span& span : spans) series.add(id, span.start, span.end, span.means);
    }
  }

  std::optional<std::size_t> id_of(HostId host, std::optional<std::uint64_t> process) const {
    const auto found = process ? process_ids_.find({host, *process}) : process_ids_.end();
    return found == process_ids_.end() ? std::nullopt : std::optional(found->second);
  }

  // A parent comes before its children.
  void write_processes() {
    TableWriter processes(database_, "processes");
    TableWriter series(database_, "process_series");
    for (const auto& [key, kept] : records_.processes) {
      const ProcessRecord& process = kept.record;
      const std::size_t id = process_ids_.size();
      process_ids_[key] = id;
      processes.add(id, index(process.instance), grid_.name_of(process.host), process.pid,
                    id_of(process.host, process.parent), as_utf8(process.command),
                    process.program.empty() ? std::nullopt : std::optional(process.program), process.start,
                    process.end, process.exit, process.cpu_time, kept.spent);
      for (const Series::Span& span : process.activity) series.add(id, span.start, span.end, span.means);
    }
  }

  void write_connections() {
    if (records_.connections.empty()) return;
    TableWriter connections(database_, "connections");
    const Directory directory(grid_);
    std::size_t id = 0;
    for (const auto& [key, one] : records_.connections) {
      const Endpoint& remote = one.ends.remote;
      const auto peer = remote.address.is_loopback() ? grid_[one.host].node : directory.at(remote.address);
      connections.add(id++, index(one.instance), id_of(one.host, one.process), one.outgoing,
                      grid_.name_of(one.host), one.ends.local.port,
                      peer ? grid_[*peer].name : remote.address.text(), remote.port, one.start,
                      one.established, one.end, one.sent, one.received, one.retransmissions,
                      one.error ? std::optional<std::string>(strerrorname_np(one.error)) : std::nullopt);
    }
  }

  void write_blocks() {
    if (records_.blocks.empty()) return;
    constexpr std::array kReasons{"firewall", "nat", "no state", "host filter"};
    TableWriter blocked(database_, "blocked");
    const Directory directory(grid_);
    const auto name_of = [&](IpAddress address) {
      const auto node = directory.at(address);
      return node ? grid_[*node].name : address.text();
    };
    for (const auto& [what, record] : records_.blocks) {
      blocked.add(grid_[what.node].name, std::string(kReasons.at(index(what.by))),
                  protocol_text(what.protocol), name_of(what.source), name_of(what.destination),
                  what.port ? std::optional(what.port) : std::nullopt, record.first, record.last,
                  record.packets);
    }
  }

  void write_hosts_and_links() {
    using namespace quantity;
    TableWriter hosts(database_, "host_series");
    TableWriter disks(database_, "disk_series");
    TableWriter file_systems(database_, "filesystem_series");
    for (const auto& [host, record] : records_.hosts) {
      for (const auto& [start, end, means] : record.cores)
        hosts.add(grid_.name_of(host), start, end, means[busy_cores], means[run_queue]);
      for (const auto& [number, spans] : record.file_systems) {
        for (const Series::Span& span : spans)
          file_systems.add(outcome_.experiment.file_systems[number].name, grid_.name_of(host), span.start,
                           span.end, span.means);
      }
      for (const auto& [mount, spans] : record.disks) {
        for (const Series::Span& span : spans)
          disks.add(grid_.name_of(host), as_utf8(mount), span.start, span.end, span.means);
      }
    }
    TableWriter links(database_, "link_series");
    const std::size_t detail = detail_for(outcome_.experiment);
    for (const auto& [direction, by_worker] : records_.links) {
      const Link& link = grid_[direction.first];
      const std::string name = as_utf8(link.name);
      std::vector<const Spans*> parts;
      for (const auto& [worker, record] : by_worker) {
        if (!record.traffic.empty()) parts.push_back(&record.traffic);
      }
      for (const auto& [start, end, means] : sum_of(parts, detail)) {
        links.add(name, grid_[direction.second ? link.a : link.b].name, start, end, means[use],
                  means[bits_per_second], means[queue_bytes], means[drops] * to_seconds(end - start));
      }
    }
  }

  SQLite::Database& database_;
  const RunOutcome& outcome_;
  const Grid& grid_;
  const RunReport& report_;
  const Records& records_;
  const Consumption consumption_;
  std::map<Records::Key, std::size_t> process_ids_;
};

// Released databases lack these tables and columns. The file itself stays as it is.
void add_what_is_newer(SQLite::Database& database) {
  for (const auto& [table, keys] :
       {std::pair("disk_series", "host, mount"), {"filesystem_series", "filesystem, server"}}) {
    if (database.tableExists(table)) continue;
    database.exec(
        fmt::format("CREATE TEMP TABLE {} ({}, start, end, use, read_bytes_per_second, "
                    "written_bytes_per_second, requests)",
                    table, keys));
  }
  if (!database.tableExists("blocked"))
    database.exec(
        "CREATE TEMP TABLE blocked (place, reason, protocol, source, destination, port, first, last, "
        "packets)");
  if (!database.tableExists("link_changes"))
    database.exec(
        "CREATE TEMP TABLE link_changes (link, time, bandwidth, latency, back_bandwidth, back_latency)");
  for (const std::string table : {"run", "nodes", "jobs", "links", "link_changes"}) {
    const auto lacks = [&](const char* column) {
      return database
                 .execAndGet(fmt::format("SELECT count(*) FROM pragma_table_info('{}') WHERE name = '{}'",
                                         table, column))
                 .getInt() == 0;
    };
    std::string more = table != "link_changes" && lacks("cost") ? ", 0 AS energy_joules, 0 AS cost" : "";
    if (table.starts_with("link") && lacks("back_bandwidth"))
      more += ", bandwidth AS back_bandwidth, latency AS back_latency";
    if (!more.empty())
      database.exec(fmt::format("CREATE TEMP VIEW {0} AS SELECT *{1} FROM main.{0}", table, more));
  }
}

}  // namespace

void write_database(const RunOutcome& outcome) {
  outcome.recorder.records.prune();
  replace_file(outcome.folder.path() / kDatabaseName, [&](const std::string& draft) {
    // A name that starts with "file:" would be taken for a URI.
    SQLite::Database database(fs::absolute(draft), SQLite::OPEN_READWRITE | SQLite::OPEN_CREATE);
    database.exec("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN");
    database.exec(std::string(vgrid_schema()));
    DatabaseWriter(database, outcome).write();
    database.exec("COMMIT");
  });
}

void query_database(const fs::path& folder, std::string_view query,
                    const std::function<void(std::string_view)>& take) {
  const fs::path file = folder / kDatabaseName;
  try {
    SQLite::Database database(fs::absolute(file));
    if (database.execAndGet("PRAGMA application_id").getInt() != kApplicationId)
      throw InputError(file.string() + " was not written by vgrid");
    if (const int found = database.execAndGet("PRAGMA user_version").getInt(); found > kSchemaVersion) {
      throw InputError(fmt::format("{} has version {} of the schema, and this vgrid reads up to {}",
                                   file.string(), found, kSchemaVersion));
    }
    add_what_is_newer(database);
    for (SQLite::Statement rows(database, std::string(query)); rows.executeStep();)
      take(rows.getColumn(0).getText());
  } catch (const SQLite::Exception& error) {
    throw InputError(fmt::format("cannot read {}: {}", file.string(), error.what()));
  }
}

}  // namespace vgrid
