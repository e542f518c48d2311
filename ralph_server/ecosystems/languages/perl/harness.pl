# The reporter inside prove, or any other TAP::Harness. ../reporter.py has the format.
# It runs in the harness, not in the test scripts, so it sees how each script really ended.
package RalphServer::Harness;

use strict;
use warnings;
no warnings qw(redefine once);

use Cwd         ();
use File::Spec  ();
use JSON::PP    ();
use Time::HiRes ();
require TAP::Parser;
require(__FILE__ =~ s/harness\.pl\z/script.pl/r);

# Names and paths stay the bytes that they came as.
my $json = JSON::PP->new->latin1;
our $run;

sub emit {
    local ($\, $,);
    syswrite $run->{report}, $json->encode($_) . "\n" for @_;
}

# A fault here leaves the report without its end, and the check as it was.
sub safely {
    my ($code) = @_;
    local ($@, $!, $?, $_, $SIG{__DIE__});
    local $SIG{__WARN__} = sub { };
    eval { $code->(); 1 } or $run and $run->{broken} = 1;
}

sub bytes_of { my ($text) = @_; utf8::encode($text); $text }

sub relative {
    my $path = Cwd::abs_path($_[0] =~ s{[^/]*\z}{.}r);
    return $_[0] unless defined $path;
    File::Spec->abs2rel($path . '/' . ($_[0] =~ s{.*/}{}sr), $run->{workdir});
}

sub file_of { ref $_[0] eq 'ARRAY' ? $_[0][0] : $_[0] }

sub rerun {
    my ($harness, $wishes) = @_;
    # What is in blib/ is as old as the last build.
    return if !$INC{'App/Prove.pm'} || !-f $0 || grep {/blib/} $harness->lib;
    my %env = %ENV;
    delete @env{ @{ $wishes->{secret} } };
    return (rerun => { argv => [ $^X, $0, @ARGV ], cwd => Cwd::getcwd(), env => \%env });
}

# Returns the scripts to run.
sub begin {
    my ($harness, $folder, @tests) = @_;
    open my $file, '<', "$folder/wishes.json" or die;
    my $wishes = JSON::PP::decode_json(do { local $/; <$file> });
    my $name = sprintf '%d%06d000-%d.jsonl', Time::HiRes::gettimeofday(), $$;
    open my $report, '>>:raw', "$folder/$name" or die;
    $run = { report => $report, workdir => Cwd::abs_path(bytes_of($wishes->{workdir})) };
    $run->{tolerate} = eval {qr/$wishes->{tolerate}/} if defined $wishes->{tolerate};
    @tests = grep { -e file_of($_) } @tests if $wishes->{lenient};
    if ($wishes->{only}) {
        my %wanted = map { bytes_of($_) => 1 } @{ $wishes->{only} };
        @tests = grep { $wanted{ relative(file_of($_)) } } @tests;
    }
    $run->{unfinished} = { map { relative(file_of($_)) => 1 } @tests };
    emit({
        kind      => 'start',
        runner    => 'prove',
        variant   => $^X,
        tolerates => $run->{tolerate} || !defined $wishes->{tolerate} ? \1 : \0,
        partial   => $wishes->{only} ? \1 : \0,
        rerun($harness, $wishes),
    });
    return @tests;
}

sub is_tolerated {
    utf8::decode(my $id = shift);
    $run->{tolerate} && $id =~ $run->{tolerate};
}

sub finish {
    my ($parser, $script) = @_;
    my @records = $script->records($parser);
    my @failed  = grep { $_->{outcome} eq 'failed' } @records;
    emit(map { +{ kind => 'test', file => $script->{file}, %$_ } } @records);
    delete $run->{unfinished}{ $script->{file} };
    return if !@failed || grep { !is_tolerated($_->{id}) } @failed;
    push @{ $parser->{passed} }, splice @{ $parser->{failed} };
    @{ $parser->{parse_errors} } = ();
    $parser->is_good_plan(1);
    $parser->$_(0) for qw(exit wait);
}

sub around {
    my ($name, $wrapper) = @_;
    no strict 'refs';
    my $original = \&$name;
    *$name = sub { $wrapper->($original, @_) };
}

around 'TAP::Harness::aggregate_tests' => sub {
    my ($original, $harness, $aggregate, @tests) = @_;
    my $folder = $ENV{RALPH_REPORTS};
    local $run;
    safely(sub { @tests = begin($harness, $folder, @tests) })
        if $folder && $folder ne ($ENV{RALPH_REPORTING} // '');
    return $harness->$original($aggregate, @tests) unless $run;

    local $ENV{RALPH_REPORTING} = $folder;
    my $went_through = eval { $harness->$original($aggregate, @tests); 1 };
    my $error = $@;
    safely(sub {
        emit({ kind => 'test', id => $_, file => $_, outcome => 'listed', unloaded => \1 })
            for sort keys %{ $run->{unfinished} };
        emit({ kind => 'end' }) unless $run->{broken};
    });
    die $error unless $went_through;
    return;
};

around 'TAP::Harness::make_parser' => sub {
    my ($original, $harness, $job) = @_;
    safely(sub { emit({ kind => 'running', id => relative($job->filename) }) }) if $run;
    my ($parser, $session) = $harness->$original($job);
    safely(sub { $run->{scripts}{$parser} = RalphServer::Script->new(relative($job->filename)) })
        if $run;
    return ($parser, $session);
};

# The parser copies a script's STDERR, which has the reasons for its failures, to its own.
around 'TAP::Parser::next' => sub {
    my ($original, $parser) = @_;
    my $script = $run && $run->{scripts}{$parser} or return $parser->$original;
    my $real = *STDERR{IO};
    local *STDERR;
    tie *STDERR, 'RalphServer::Tee', $real, $script;
    my $result = $parser->$original;
    $script->printed($result->raw) if $result;
    return $result;
};

around 'TAP::Harness::finish_parser' => sub {
    my ($original, $harness, $parser, @rest) = @_;
    my $script = $run && delete $run->{scripts}{$parser};
    safely(sub { finish($parser, $script) }) if $script;
    return $harness->$original($parser, @rest);
};

package RalphServer::Tee;

sub TIEHANDLE { my $class = shift; bless [@_], $class }
sub PRINTF    { my $self = shift; $self->PRINT(sprintf shift, @_) }

sub PRINT {
    my ($real, $script) = @{ +shift };
    $script->complained(join '', @_);
    print {$real} @_;
}

1;
