<root BTCPP_format="4">
  <!-- Each plans its routes from {view}, and checks the arm's reach before it touches anything. -->

  <!-- Takes {item} to the target {to}, which is looked for in {to_view}. -->
  <BehaviorTree ID="Carry">
    <Sequence name="Steps">
      <FindRoute to="{item}" view="{view}" route="{pick}"/>
      <FindRoute to="{to}" view="{to_view}" route="{place}"/>
      <CheckReach route="{place}"/>
      <EmptyGripper/>
      <Approach route="{pick}"/>
      <Grip/>
      <Approach route="{place}"/>
      <OpenGripper/>
    </Sequence>
  </BehaviorTree>

  <!-- Grasps a handle, and draws it along the route to the target {way}. -->
  <BehaviorTree ID="Pull">
    <Sequence name="Steps">
      <FindRoute to="{way}" view="{view}" route="{route}"/>
      <CheckReach route="{route}"/>
      <EmptyGripper/>
      <Approach route="{route}"/>
      <Grip/>
      <Follow route="{route}"/>
      <OpenGripper/>
    </Sequence>
  </BehaviorTree>

  <!-- Pushes with closed fingers, along the route to the target {way}. -->
  <BehaviorTree ID="Push">
    <Sequence name="Steps">
      <FindRoute to="{way}" view="{view}" route="{route}"/>
      <CheckReach route="{route}"/>
      <EmptyGripper/>
      <CloseGripper/>
      <Approach route="{route}"/>
      <Follow route="{route}"/>
    </Sequence>
  </BehaviorTree>
</root>
