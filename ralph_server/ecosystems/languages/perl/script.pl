# What one test script printed, and the records of its tests.
package RalphServer::Script;

use strict;
use warnings;

use File::Spec ();

my $KEPT_BYTES = 1024**2;
my $PLACE      = qr/\bat (\S.{0,300}?) line (\d{1,9})\b/;

sub new {
    my ($class, $file) = @_;
    # A subtest's results come before its own, so each depth has those that await their parent.
    bless { file => $file, waiting => [ [] ], said => '', last_said => '' }, $class;
}

sub complained {
    my ($self, $text) = @_;
    $self->{said} .= $text if length $self->{said} < $KEPT_BYTES;
    $self->{last_said} .= $text;
    substr($self->{last_said}, 0, -4000, '') if length $self->{last_said} > 8000;
}

sub printed {
    my ($self, $line) = @_;
    my ($indent, $text) = $line =~ /^((?: {4}){0,20})(.*)/;
    my $depth   = length($indent) / 4;
    my $waiting = $self->{waiting};
    if ($text =~ /^(not )?ok\b\s*(\d*)\s*(?:-\s*)?(.*)/) {
        my %test = (failed => $1, number => $2, name => $3);
        $test{directive} = uc $1 if $test{name} =~ s/(?<!\\)#\s*(skip|todo)\b.*//i;
        $test{name} =~ s/\s+\z//;
        $test{name} =~ s/\\([#\\])/$1/g;
        $test{inner} = $self->_take($depth + 1);
        push @{ $waiting->[$depth] }, \%test;
    }
    elsif ($text eq '}' && (my $test = $waiting->[$depth] && $waiting->[$depth][-1])) {
        # Test2 prints a subtest's own result first: `ok 1 - name {`.
        $test->{name} =~ s/\s*\{\z//;
        $test->{inner} = $self->_take($depth + 1);
    }
    elsif ($text =~ /^Bail out!/) { $self->{bailed} = $text }
    # With --merge, the reasons for failures come this way.
    elsif ($text =~ /^#/) { $self->{comments} .= "$text\n" if length($self->{comments} // '') < $KEPT_BYTES }
}

sub _take {
    my ($self, $depth) = @_;
    my $waiting = $self->{waiting};
    return $depth < @$waiting && (splice @$waiting, $depth)[0] || [];
}

sub records {
    my ($self, $parser) = @_;
    my $file = $self->{file};
    $self->_read_reasons;
    my @records = $self->_records_of($self->{waiting}[0], "${file}::", '');
    my $failures = () = $parser->failed;
    my @faults = grep {$_} $self->{bailed}, $parser->parse_errors;
    my ($exit, $signal) = $parser->ignore_exit ? (0, 0) : ($parser->exit, ($parser->wait // 0) & 127);
    push @faults, "It was ended by signal $signal." if $signal;
    # A script exits with the number of its failed tests.
    push @faults, "It exited with $exit." if $exit && $exit != ($failures > 254 ? 254 : $failures);
    push @faults, 'The harness counts a failure.'
        if $failures && !@faults && !grep { $_->{outcome} eq 'failed' } @records;
    if (@faults) {
        my @said = grep { /\S/ && !/^\s*#/ } split /\n/, $self->{last_said};
        splice @said, 0, -5 if @said > 5;
        my $message = join "\n", (map { substr $_, 0, 300 } @said), grep {$_} @faults[ 0 .. 2 ];
        push @records, { id => $file, outcome => 'failed', unloaded => \1, _told($message) };
    }
    elsif ($parser->skip_all) { push @records, { id => $file, outcome => 'skipped' } }
    return @records;
}

sub _records_of {
    my ($self, $tests, $prefix, $inherited) = @_;
    my (@records, %times);
    for my $index (0 .. $#$tests) {
        my $test      = $tests->[$index];
        my $directive = $inherited || $test->{directive} || '';
        my $id = $prefix . (length $test->{name} ? $test->{name} : $test->{number} || $index + 1);
        $id .= " #$times{$id}" if ++$times{$id} > 1;
        my @inner = $self->_records_of($test->{inner}, "$id > ", $directive);
        # Under a result that is ok, `not ok` is only something that a test printed.
        @inner = grep { $_->{outcome} ne 'failed' } @inner unless $test->{failed};
        push @records, @inner;
        if ($test->{failed} && $directive ne 'TODO') {
            next if grep { $_->{outcome} eq 'failed' } @inner;
            my $reason = shift @{ $self->{reasons}{ $test->{name} } };
            # A subtest that passes is known by the tests inside it.
            my @whole = @inner ? (unloaded => \1) : ();
            push @records, { id => $id, outcome => 'failed', @whole, _told($reason // '') };
        }
        elsif (!@inner) {
            my %outcomes = (SKIP => 'skipped', TODO => 'expected_failure', '' => 'passed');
            push @records, { id => $id, outcome => $outcomes{$directive} };
        }
    }
    return @records;
}

# Test::More's and Test2's comments on each failure, by the test's name.
sub _read_reasons {
    my ($self) = @_;
    my $reason;
    for (split /\n/, $self->{said} . "\n" . ($self->{comments} // '')) {
        my ($text) = /^\s*#\s*(.*)/ or next;
        if ($text =~ /^Failed test\b(?: '(.*)')?/) {
            my $reasons = $self->{reasons}{ $1 // '' } ||= [];
            push @$reasons, defined $1 ? '' : $text =~ s/^Failed test\s*//r;
            $reason = \$reasons->[-1];
        }
        elsif ($text =~ /^(?:Looks like|Tests were run|Subtest:|Failed \(TODO|Seeded srand)/) { undef $reason }
        elsif ($reason && length $$reason < 1000) { $$reason .= "\n$text" }
    }
}

sub _told {
    my ($message) = @_;
    my ($path, $line) = $message =~ $PLACE;
    $message =~ s/\A\s*$PLACE\.\s*//;
    return (message => $message) unless defined $path && -f $path;
    return (message => $message, path => File::Spec->rel2abs($path), line => 0 + $line);
}

1;
