# The structs that have grown since, as openpilot 0.7 wrote them.
@0xa7c1f0e2b95d3c48;

struct Event {
  logMonoTime @0 :UInt64;
  union {
    x1 @1 :Void; x2 @2 :Void; x3 @3 :Void; x4 @4 :Void; x5 @5 :Void; x6 @6 :Void; x7 @7 :Void; x8 @8 :Void;
    x9 @9 :Void; x10 @10 :Void; x11 @11 :Void; x12 @12 :Void; x13 @13 :Void; x14 @14 :Void;
    encodeIdx @15 :EncodeIndex;
    x16 @16 :Void; x17 @17 :Void; x18 @18 :Void; x19 @19 :Void; x20 @20 :Void; x21 @21 :Void; x22 @22 :Void;
    carControl @23 :CarControl;
  }
}

struct CarControl {
  enabled @0 :Bool; x1 @1 :Float32; x2 @2 :Float32; x3 @3 :Float32; x4 @4 :Data; x5 @5 :Data;
  actuators @6 :Actuators;
  active @7 :Bool;
}

struct Actuators { gas @0 :Float32; brake @1 :Float32; steer @2 :Float32; steerAngle @3 :Float32; }

struct EncodeIndex { frameId @0 :UInt32; type @1 :UInt16; encodeId @2 :UInt32; segmentNum @3 :Int32; segmentId @4 :UInt32; }
