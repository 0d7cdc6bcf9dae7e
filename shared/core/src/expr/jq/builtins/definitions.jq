# Functions that are made of others. Each can use only those above it, and the ones that are written in Rust.

def values: select(. != null);
def nulls: select(. == null);
def booleans: select(type == "boolean");
def numbers: select(type == "number");
def strings: select(type == "string");
def arrays: select(type == "array");
def objects: select(type == "object");
def iterables: arrays, objects;
def scalars: select(isempty(iterables));
def isfinite: type == "number" and (isinfinite | not);
def finites: select(isfinite);
def normals: select(isnormal);

# A loop wraps its step in `_call`, which keeps a path from growing without end.
def recurse(step): def visit: ., (_call(step) | visit); visit;
def recurse(step; wanted): recurse(step | select(wanted));
def recurse: ..;
def while(going; step): def turn: select(going) | ., (_call(step) | turn); turn;
def until(done; step): def turn: if done then . else _call(step) | turn end; turn;
def range($start; $stop): range($start; $stop; 1);
def range($stop): range(0; $stop; 1);
def nth($place): .[$place];
def nth($place; outputs):
  if $place >= 0 then first(skip($place; outputs)) else error("nth doesn't support negative indices") end;

def getpath($steps): reduce $steps[] as $step (.; .[$step]);
def del(unwanted): delpaths([path(unwanted)]);
def pick(wanted): . as $whole | reduce path(wanted) as $steps (null; setpath($steps; $whole | getpath($steps)));
def leaf_paths: paths(scalars | true);
def with_entries(change): [to_entries[] | change] | from_entries;
def walk(change):
  def visit: if type == "array" then [.[] | visit] elif type == "object" then .[] |= visit end | change;
  visit;

def add(outputs): reduce outputs as $output (null; . + $output);
def min: min_by(.);
def max: max_by(.);
def unique_by(key): group_by(key) | map(first);
def unique: unique_by(.);
def flatten: flatten(infinite);
def transpose: . as $rows | [range(map(length) | max // 0) as $column | $rows | map(.[$column])];
def combinations:
  . as $lists | def from($place): if $place == ($lists | length) then . else . + ($lists[$place][] | [.]) | from($place + 1) end;
  [] | from(0);
def combinations($count): . as $list | [range($count) | $list] | combinations;
def in(container): . as $key | container | has($key);
def inside(whole): . as $part | whole | contains($part);
def index($part): indices($part) | first;
def rindex($part): indices($part) | last;

def IN(outputs): . as $wanted | any(outputs; . == $wanted);
def IN(source; outputs): any(source == outputs; .);
def INDEX(rows; key): reduce rows as $row ({}; .[$row | key | tostring] = $row);
def INDEX(key): INDEX(.[]; key);
def JOIN($index; rows; key): rows | [., $index[key]];
def JOIN($index; rows; key; combine): JOIN($index; rows; key) | combine;
def JOIN($index; key): [JOIN($index; .[]; key)];

def tostream:
  def events($steps):
    if isempty(.[]?) then [$steps, .]
    else keys_unsorted as $keys | ($keys[] as $key | .[$key] | events($steps + [$key])), [$steps + $keys[-1:]]
    end;
  events([]);
def fromstream(events):
  foreach events as $event ([null, false];
    (if .[1] then null else .[0] end) as $value
    | if $event | length == 2 then [($value | setpath($event[0]; $event[1])), $event[0] == []]
      else [$value, ($event[0] | length == 1)]
      end;
    select(.[1]) | .[0]);
def truncate_stream(events): . as $depth | null | events | select(.[0] | length > $depth) | .[0] |= .[$depth:];

def abs: if type == "number" then fabs elif . < 0 then -. end;
def nearbyint: rint;
def pow10: exp10;
def logb: fabs | log2 | floor;
def significand: if isnormal then frexp[0] * 2 end;
def scalb($number; $exponent): ldexp($number; $exponent);
def scalbln($number; $exponent): ldexp($number; $exponent);
def have_decnum: true;
def have_literal_numbers: true;

def trimstr($part): ltrimstr($part) | rtrimstr($part);

# With one argument, these take a pattern or `[pattern, flags]`.
def _regex($given): if $given | type == "array" then $given else [$given] end;
def test($given): _regex($given) as [$pattern, $flags] | test($pattern; $flags);
def match($pattern; $flags): _matches($pattern; $flags)[];
def match($given): _regex($given) as [$pattern, $flags] | match($pattern; $flags);
def capture($pattern; $flags): match($pattern; $flags) | [.captures[] | select(.name) | {key: .name, value: .string}] | from_entries;
def capture($given): _regex($given) as [$pattern, $flags] | capture($pattern; $flags);
def scan($pattern; $flags): match($pattern; "g" + $flags) | if .captures == [] then .string else [.captures[].string] end;
def scan($pattern): scan($pattern; null);
def split($pattern; $flags): _split($pattern; "g" + $flags);
def splits($pattern; $flags): split($pattern; $flags)[];
def splits($pattern): splits($pattern; null);
def sub($pattern; replacement; $flags): _sub($pattern; $flags; replacement);
def sub($pattern; replacement): _sub($pattern; null; replacement);
def gsub($pattern; replacement; $flags): _sub($pattern; "g" + $flags; replacement);
def gsub($pattern; replacement): _sub($pattern; "g"; replacement);

def todate: strftime("%Y-%m-%dT%H:%M:%SZ");
def todateiso8601: todate;
def fromdateiso8601: fromdate;
def localtime: gmtime;
def strflocaltime($format): strftime($format);

# These print nothing, since a log must not hold a body.
def debug: .;
def debug(message): .;
def stderr: .;
