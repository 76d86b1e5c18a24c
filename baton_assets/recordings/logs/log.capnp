# The parts of openpilot's log that Baton reads, wire-compatible with openpilot 0.7 to 0.11.
#
# Cap'n Proto places a field by the widths of all fields with a lower number. So a field that Baton doesn't read stays
# as `xN`, with nothing but its width, and a struct ends at the last field that Baton reads.
@0xd3b1a70c5e8f4a21;

using Car = import "/car.capnp";

struct Event {
  logMonoTime @0 :UInt64;
  valid @67 :Bool = true;

  union {
    initData @1 :InitData;
    can @5 :List(CanData);
    controlsState @7 :ControlsState;
    model @9 :Model;
    sensorEvents @11 :List(SensorEvent);
    radarState @13 :RadarState;
    roadEncodeIdx @15 :EncodeIndex;
    gpsLocation @21 :GpsLocation;
    carState @22 :Car.CarState;
    carControl @23 :Car.CarControl;
    longitudinalPlan @24 :LongitudinalPlan;
    gpsLocationExternal @48 :GpsLocation;
    driverState @59 :DriverState;
    lateralPlan @64 :LateralPlan;
    carParams @69 :Car.CarParams;
    driverMonitoringState @71 :DriverMonitoringState;
    sentinel @73 :Sentinel;
    modelV2 @75 :ModelV2;
    driverEncodeIdx @76 :EncodeIndex;
    wideRoadEncodeIdx @77 :EncodeIndex;
    qRoadEncodeIdx @90 :EncodeIndex;
    driverStateV2 @92 :DriverStateV2;
    accelerometer @98 :SensorEvent;
    gyroscope @99 :SensorEvent;
    drivingModelData @128 :DrivingModelData;
    selfdriveState @130 :SelfdriveState;
    driverMonitoringStateV2 @151 :DriverMonitoringStateV2;

    # Set aside for forks.
    fork107 @107 :Void; fork108 @108 :Void; fork109 @109 :Void; fork110 @110 :Void; fork111 @111 :Void;
    fork112 @112 :Void; fork113 @113 :Void; fork114 @114 :Void; fork115 @115 :Void; fork116 @116 :Void;
    fork124 @124 :Void; fork125 @125 :Void; fork126 @126 :Void; fork136 @136 :Void; fork137 @137 :Void;
    fork138 @138 :Void; fork139 @139 :Void; fork140 @140 :Void; fork141 @141 :Void; fork142 @142 :Void;
    fork143 @143 :Void; fork144 @144 :Void; fork145 @145 :Void;

    x2 @2 :Void; x3 @3 :Void; x4 @4 :Void; x6 @6 :Void; x8 @8 :Void; x10 @10 :Void; x12 @12 :Void; x14 @14 :Void;
    x16 @16 :Void; x17 @17 :Void; x18 @18 :Void; x19 @19 :Void; x20 @20 :Void; x25 @25 :Void; x26 @26 :Void;
    x27 @27 :Void; x28 @28 :Void; x29 @29 :Void; x30 @30 :Void; x31 @31 :Void; x32 @32 :Void; x33 @33 :Void;
    x34 @34 :Void; x35 @35 :Void; x36 @36 :Void; x37 @37 :Void; x38 @38 :Void; x39 @39 :Void; x40 @40 :Void;
    x41 @41 :Void; x42 @42 :Void; x43 @43 :Void; x44 @44 :Void; x45 @45 :Void; x46 @46 :Void; x47 @47 :Void;
    x49 @49 :Void; x50 @50 :Void; x51 @51 :Void; x52 @52 :Void; x53 @53 :Void; x54 @54 :Void; x55 @55 :Void;
    x56 @56 :Void; x57 @57 :Void; x58 @58 :Void; x60 @60 :Void; x61 @61 :Void; x62 @62 :Void; x63 @63 :Void;
    x65 @65 :Void; x66 @66 :Void; x68 @68 :Void; x70 @70 :Void; x72 @72 :Void; x74 @74 :Void; x78 @78 :Void;
    x79 @79 :Void; x80 @80 :Void; x81 @81 :Void; x82 @82 :Void; x83 @83 :Void; x84 @84 :Void; x85 @85 :Void;
    x86 @86 :Void; x87 @87 :Void; x88 @88 :Void; x89 @89 :Void; x91 @91 :Void; x93 @93 :Void; x94 @94 :Void;
    x95 @95 :Void; x96 @96 :Void; x97 @97 :Void; x100 @100 :Void; x101 @101 :Void; x102 @102 :Void; x103 @103 :Void;
    x104 @104 :Void; x105 @105 :Void; x106 @106 :Void; x117 @117 :Void; x118 @118 :Void; x119 @119 :Void;
    x120 @120 :Void; x121 @121 :Void; x122 @122 :Void; x123 @123 :Void; x127 @127 :Void; x129 @129 :Void;
    x131 @131 :Void; x132 @132 :Void; x133 @133 :Void; x134 @134 :Void; x135 @135 :Void; x146 @146 :Void;
    x147 @147 :Void; x148 @148 :Void; x149 @149 :Void; x150 @150 :Void;
  }
}

enum DeviceType { unknown @0; neo @1; chffrAndroid @2; chffrIos @3; tici @4; pc @5; tizi @6; mici @7; }
enum SentinelType { endOfSegment @0; endOfRoute @1; startOfSegment @2; startOfRoute @3; }
enum LaneChangeState { off @0; preLaneChange @1; laneChangeStarting @2; laneChangeFinishing @3; }

struct InitData {
  dongleId @2 :Text;
  deviceType @3 :DeviceType;
  version @4 :Text;
  x0 @0 :Data; x1 @1 :Data;
}

struct Sentinel {
  type @0 :SentinelType;
}

struct CanData {
  address @0 :UInt32;
  dat @2 :Data;
  src @3 :UInt8;
  x1 @1 :UInt16;
}

struct ControlsState {
  longControlState @30 :Car.CarControl.Actuators.LongControlState;
  active @36 :Bool;
  x0 @0 :UInt32; x1 @1 :UInt32; x2 @2 :UInt32; x3 @3 :UInt32; x4 @4 :UInt32; x5 @5 :UInt32; x6 @6 :UInt32;
  x7 @7 :UInt32; x8 @8 :UInt32; x9 @9 :UInt32; x10 @10 :UInt32; x11 @11 :UInt32; x12 @12 :UInt32; x13 @13 :UInt32;
  x14 @14 :UInt32; x15 @15 :UInt32; x16 @16 :UInt64; x17 @17 :UInt64; x18 @18 :UInt64; x19 @19 :Bool; x20 @20 :Bool;
  x21 @21 :Data; x22 @22 :UInt32; x23 @23 :Bool; x24 @24 :Data; x25 @25 :Data; x26 @26 :UInt32; x27 @27 :UInt32;
  x28 @28 :UInt64; x29 @29 :UInt32; x31 @31 :UInt16; x32 @32 :UInt32; x33 @33 :UInt32; x34 @34 :UInt32; x35 @35 :UInt32;
}

struct SelfdriveState {
  active @2 :Bool;
  x0 @0 :UInt16; x1 @1 :Bool;
}

struct RadarState {
  leadOne @3 :Lead;
  leadTwo @4 :Lead;
  x0 @0 :Data; x1 @1 :UInt32; x2 @2 :UInt8;
}

struct Lead {
  dRel @0 :Float32;
  yRel @1 :Float32;
  vRel @2 :Float32;
  aRel @3 :Float32;
  vLead @4 :Float32;
  status @11 :Bool;
  x5 @5 :UInt32; x6 @6 :UInt32; x7 @7 :UInt32; x8 @8 :UInt32; x9 @9 :UInt32; x10 @10 :Bool;
}

struct ModelV2 {
  laneLines @8 :List(Line);
  laneLineProbs @9 :List(Float32);
  meta @12 :ModelMeta;
  action @26 :Action;
  x0 @0 :UInt32; x1 @1 :UInt32; x2 @2 :UInt32; x3 @3 :UInt64; x4 @4 :Data; x5 @5 :Data; x6 @6 :Data; x7 @7 :Data;
  x10 @10 :Data; x11 @11 :Data; x13 @13 :Data; x14 @14 :Data; x15 @15 :UInt32; x16 @16 :Data; x17 @17 :UInt32;
  x18 @18 :Data; x19 @19 :Data; x20 @20 :UInt32; x21 @21 :Data; x22 @22 :Bool; x23 @23 :UInt16; x24 @24 :UInt64;
  x25 @25 :Data;
}

struct Line {
  y @1 :List(Float32);
  x0 @0 :Data;
}

struct ModelMeta {
  disengagePredictions @6 :DisengagePredictions;
  laneChangeState @8 :LaneChangeState;
  x0 @0 :UInt32; x1 @1 :Data; x2 @2 :UInt32; x3 @3 :UInt32; x4 @4 :UInt32; x5 @5 :Data; x7 @7 :Bool;
}

struct DisengagePredictions {
  t @0 :List(Float32);
  brakeDisengageProbs @1 :List(Float32);
  gasDisengageProbs @2 :List(Float32);
  steerOverrideProbs @3 :List(Float32);
}

struct Action {
  desiredCurvature @0 :Float32;
  desiredAcceleration @1 :Float32;
  shouldStop @2 :Bool;
}

struct DrivingModelData {
  action @2 :Action;
  laneLineMeta @3 :LaneLineMeta;
  meta @4 :DrivingModelMeta;
  x0 @0 :UInt32; x1 @1 :UInt32;
}

struct LaneLineMeta {
  leftY @0 :Float32;
  rightY @1 :Float32;
  leftProb @2 :Float32;
  rightProb @3 :Float32;
}

struct DrivingModelMeta {
  laneChangeState @0 :LaneChangeState;
}

struct Model {
  leftLane @2 :Lane;
  rightLane @3 :Lane;
  x0 @0 :UInt32; x1 @1 :Data;
}

struct Lane {
  points @0 :List(Float32);
  prob @1 :Float32;
  poly @4 :List(Float32);
  x2 @2 :UInt32; x3 @3 :Data;
}

struct LateralPlan {
  laneChangeState @18 :LaneChangeState;
  x0 @0 :UInt32; x1 @1 :Data; x2 @2 :Data; x3 @3 :UInt32; x4 @4 :Data; x5 @5 :UInt32; x6 @6 :Data; x7 @7 :UInt32;
  x8 @8 :UInt32; x9 @9 :Bool; x10 @10 :Bool; x11 @11 :UInt32; x12 @12 :Bool; x13 @13 :UInt32; x14 @14 :Bool;
  x15 @15 :Bool; x16 @16 :Bool; x17 @17 :UInt16;
}

struct LongitudinalPlan {
  hasLead @7 :Bool;
  x0 @0 :Bool; x1 @1 :Data; x2 @2 :Bool; x3 @3 :UInt32; x4 @4 :UInt32; x5 @5 :UInt32; x6 @6 :UInt32;
}

struct DriverStateV2 {
  wheelOnRightProb @5 :Float32;
  leftDriverData @6 :DriverData;
  rightDriverData @7 :DriverData;
  x0 @0 :UInt32; x1 @1 :UInt32; x2 @2 :UInt32; x3 @3 :Data; x4 @4 :UInt32;
}

struct DriverData {
  faceOrientation @0 :List(Float32);
  facePosition @2 :List(Float32);
  faceProb @4 :Float32;
  leftEyeProb @5 :Float32;
  rightEyeProb @6 :Float32;
  leftBlinkProb @7 :Float32;
  rightBlinkProb @8 :Float32;
  sunglassesProb @9 :Float32;
  occludedProb @10 :Float32;
  readyProb @11 :List(Float32);
  notReadyProb @12 :List(Float32);
  eyesVisibleProb @14 :Float32;
  eyesClosedProb @15 :Float32;
  x1 @1 :Data; x3 @3 :Data; x13 @13 :UInt32;
}

struct DriverState {
  faceOrientation @3 :List(Float32);
  facePosition @4 :List(Float32);
  faceProb @5 :Float32;
  leftEyeProb @6 :Float32;
  rightEyeProb @7 :Float32;
  leftBlinkProb @8 :Float32;
  rightBlinkProb @9 :Float32;
  sunglassesProb @13 :Float32;
  occludedProb @23 :Float32;
  readyProb @24 :List(Float32);
  notReadyProb @25 :List(Float32);
  x0 @0 :UInt32; x1 @1 :Data; x2 @2 :UInt32; x10 @10 :UInt32; x11 @11 :Data; x12 @12 :Data; x14 @14 :UInt32;
  x15 @15 :Data; x16 @16 :UInt32; x17 @17 :UInt32; x18 @18 :UInt32; x19 @19 :UInt32; x20 @20 :UInt32; x21 @21 :UInt32;
  x22 @22 :UInt32;
}

struct DriverMonitoringState {
  isRHD @4 :Bool;
  x0 @0 :Data; x1 @1 :Bool; x2 @2 :Bool; x3 @3 :UInt32;
}

struct DriverMonitoringStateV2 {
  isRHD @7 :Bool;
  x0 @0 :Bool; x1 @1 :UInt8; x2 @2 :UInt8; x3 @3 :Bool; x4 @4 :Bool; x5 @5 :UInt16; x6 @6 :UInt16;
}

struct SensorEvent {
  union {
    acceleration @4 :SensorVector;
    gyro @7 :SensorVector;
    gyroUncalibrated @12 :SensorVector;
    x5 @5 :Data; x6 @6 :Data; x9 @9 :Data; x11 @11 :Data;
  }
  source @8 :UInt16;
  x0 @0 :UInt32; x1 @1 :UInt32; x2 @2 :UInt32; x3 @3 :UInt64; x10 @10 :Bool;
}

struct SensorVector {
  v @0 :List(Float32);
}

struct GpsLocation {
  flags @0 :UInt16;
  latitude @1 :Float64;
  longitude @2 :Float64;
  speed @4 :Float32;
  bearingDeg @5 :Float32;
  unixTimestampMillis @7 :Int64;
  hasFix @13 :Bool;
  x3 @3 :UInt64; x6 @6 :UInt32; x8 @8 :UInt16; x9 @9 :Data; x10 @10 :UInt32; x11 @11 :UInt32; x12 @12 :UInt32;
}

struct EncodeIndex {
  frameId @0 :UInt32;
  type @1 :UInt16;
  segmentNum @3 :Int32;
  segmentId @4 :UInt32;
  timestampEof @7 :UInt64;
  x2 @2 :UInt32; x5 @5 :UInt32; x6 @6 :UInt64;
}
