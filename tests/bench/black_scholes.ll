; The price of a European call, as a front end such as numba-cuda gives it to libnvvm.
target triple = "nvptx64-nvidia-cuda"
target datalayout = "e-p:64:64:64-i1:8:8-i8:8:8-i16:16:16-i32:32:32-i64:64:64-i128:128:128-f32:32:32-f64:64:64-v16:16:16-v32:32:32-v64:64:64-v128:128:128-n16:32:64"

declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare double @__nv_exp(double)
declare double @__nv_log(double)
declare double @__nv_normcdf(double)
declare double @__nv_sqrt(double)

define void @call_price(double* %spots, double* %prices, double %strike, double %years, double %rate, double %volatility) {
  %index = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %from = getelementptr double, double* %spots, i32 %index
  %spot = load double, double* %from
  %growth = fmul double %rate, %years
  %decay = fsub double 0.0, %growth
  %discount = call double @__nv_exp(double %decay)
  %present = fmul double %strike, %discount
  %ratio = fdiv double %spot, %present
  %log = call double @__nv_log(double %ratio)
  %root = call double @__nv_sqrt(double %years)
  %spread = fmul double %volatility, %root
  %middle = fdiv double %log, %spread
  %half = fmul double %spread, 0.5
  %d1 = fadd double %middle, %half
  %d2 = fsub double %middle, %half
  %n1 = call double @__nv_normcdf(double %d1)
  %n2 = call double @__nv_normcdf(double %d2)
  %gain = fmul double %spot, %n1
  %cost = fmul double %present, %n2
  %price = fsub double %gain, %cost
  %to = getelementptr double, double* %prices, i32 %index
  store double %price, double* %to
  ret void
}

!nvvm.annotations = !{!0}
!0 = !{void (double*, double*, double, double, double, double)* @call_price, !"kernel", i32 1}
!nvvmir.version = !{!1}
!1 = !{i32 2, i32 0}
