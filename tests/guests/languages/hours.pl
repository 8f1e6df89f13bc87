use strict;
use warnings;
use threads;

$| = 1;
my $start = time;
$_->join for map { my $hours = $_; threads->create(sub { sleep 3600 * $hours; print "$hours\n" }) } 3, 1, 4, 2;
print `sleep 3600; echo child`;
printf "%.0f %d\n", (time - $start) / 3600, `nproc`;
